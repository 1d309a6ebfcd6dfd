//! Long videos, pipes, several devices, the trace and the progress bar.

use crate::support::{Scratch, assert_has};

#[test]
fn sobel_on_360_frames_of_full_hd_is_right_under_both_policies_and_does_not_grow() {
    // From frame 36 to frame 360, by less than one frame's 2.97 MiB.
    Scratch::new().script("growth = full_hd_sobel(360)\nassert growth.max() < 2, growth");
}

#[test]
fn nothing_is_kept_for_each_frame_even_with_a_trace() {
    Scratch::new().script(
        "process = start('run sobel --planes each --in src=- --out dst=- --size 8x8 --pixel-format gray --device cpu --trace t')
feed(process, [bytes(64 * 20000)])
memory = [(process.stdout.read(64 * count), resident_mib(process))[1] for count in (2000, 18000)]
process.communicate()
assert process.returncode == 0 and memory[1] - memory[0] < 1, memory",
    );
}

#[test]
fn it_sits_in_a_pipeline_and_answers_each_frame_before_the_next_comes() {
    Scratch::new().script(
        "frames = noise(3)
process = start('run sobel --planes each --in src=- --out dst=- --device cpu')
for count in (1, 2, 3):
    done, wanted = len(y4m(frames[:count - 1])) * (count > 1), y4m(each(sobel, frames[:count]))
    feed(process, [y4m(frames[:count])[done:]]).join()
    assert process.stdout.read(len(wanted) - done) == wanted[done:]
rest, notes = process.communicate()
assert (process.returncode, rest) == (0, b'') and b'3 frames' in notes, notes",
    );
}

#[test]
fn the_trace_shows_every_part_of_every_frame_on_each_device() {
    let scratch = Scratch::new();
    scratch.script("write('a.y4m', y4m(noise(9)))");
    let line = "run sobel --planes each --in src=a.y4m --out dst=b.y4m --device cpu --also intel-emu --trace t.json --json";
    assert_eq!(scratch.stencl(line).succeeds().json()["frames"], 9);
    scratch.script(
        "import collections, json
assert read('b.y4m') == y4m(each(sobel, noise(9)))
events = json.loads(read('t.json'))
spans = [event for event in events if event['ph'] == 'X']
counts = collections.Counter(span['name'].split()[0] for span in spans)
assert counts == {'read': 10, 'upload': 27, 'sobel': 27, 'download': 27, 'write': 9}, counts
devices = {event['pid'] for event in events if event['name'] == 'process_name'}
assert len(devices) == 2 and {span['pid'] for span in spans if span['name'] == 'sobel'} == devices
assert all(span['ts'] >= 0 and span['dur'] > 0 for span in spans)",
    );
}

#[test]
fn the_progress_bar_shows_on_a_terminal_and_nowhere_else() {
    let scratch = Scratch::new();
    let line = "run sobel --planes each --in src=a.y4m --out dst=b.y4m --device cpu";
    let shown = scratch.script(&format!(
        "write('a.y4m', y4m(noise(40)))
ours, theirs = os.openpty()
os.environ.update(TERM='xterm', STENCL_CACHE='')
assert start('{line}', stderr=theirs).wait() == 0
os.write(theirs, b'.')
print(os.read(ours, 1 << 16).decode(errors='replace'))"
    ));
    assert_has(&shown, &["0/1 parts compiled", "/40 frames"]);
    assert_eq!(scratch.stencl(line).succeeds().stderr, "");
}

#[test]
fn run_keeps_built_programs_where_it_is_told_to() {
    let scratch = Scratch::new();
    scratch.write("a.pgm", "P2 3 1 255 0 9 30\n");
    for (cache, kept) in [("", 0), ("programs", 1), ("programs", 1)] {
        let mut command =
            scratch.stencl_command("run sobel --in src=a.pgm --out dst=b.pgm --device cpu");
        crate::run(command.env("STENCL_CACHE", cache)).succeeds();
        assert!(scratch.read("b.pgm").ends_with(&[36, 120, 84]));
        assert_eq!(scratch.path("programs").read_dir().map_or(0, Iterator::count), kept);
    }
}
