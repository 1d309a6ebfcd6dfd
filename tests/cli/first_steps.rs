//! What a new user does: `new`, `demo` and completions.

use std::fs;

use crate::support::outside::build_outside;
use crate::support::{Scratch, assert_has, in_repository, run};

/// What follows `cargo run -- ` in each line of `text` that starts so, less any comment.
fn commands(text: &str) -> Vec<&str> {
    let lines = text.lines().filter_map(|line| line.trim().strip_prefix("cargo run -- "));
    lines.map(|line| line.split('#').next().unwrap()).collect()
}

#[test]
fn a_new_crate_builds_and_does_what_new_suggests() {
    let scratch = Scratch::new();
    let made = run(scratch.stencl_command("new").arg("Mon filtre à moi")).succeeds();
    let mut cargo = scratch.command(env!("CARGO"), "metadata --no-deps --format-version 1");
    let metadata = run(cargo.current_dir(scratch.path("Mon filtre à moi"))).succeeds().json();
    let package = &metadata["packages"][0];
    assert_eq!(package["name"], "mon-filtre-moi");
    assert_eq!(package["dependencies"][0]["path"], env!("CARGO_MANIFEST_DIR"));

    let source = fs::read_to_string(package["targets"][0]["src_path"].as_str().unwrap()).unwrap();
    let program = build_outside(&[("starter", &source)]).join("starter");
    let starter = |line: &str| run(&mut scratch.command(&program, line));
    let suggested = commands(&made.stdout);
    assert_eq!(suggested.len(), 4);
    suggested.into_iter().for_each(|line| drop(starter(line).succeeds()));
    assert!(
        scratch.path("kernels/sharpen.cpp").exists() && scratch.path("study/best.toml").exists()
    );
    scratch.python(
        "from PIL import Image; from scipy.ndimage import correlate
src, dst = (np.array(Image.open(f'stencl-demo/{n}.png'), int) for n in ['landscape', 'sharpen-dst'])
soft = correlate(src, np.ones((3, 3), int), mode='nearest') // 9
assert (dst == (3 * src - 2 * soft).clip(0, 255)).all()",
    );
}

#[test]
fn a_newcomers_mistakes_get_the_way_out() {
    let scratch = Scratch::new();
    scratch.stencl("run sobel --in a.png --out dst=b.png").fails(2, &["--in src=a.png"]);
    assert!(!scratch.stencl("verify sharpen").stderr.contains("cargo"));
    scratch.stencl("new .").succeeds();
    for line in ["verify sharpen", "sweep sharpen --board u50 --size 8x8 --out study"] {
        scratch.stencl(line).fails(2, &["no design \"sharpen\"", "`cargo run --`"]);
    }
}

#[test]
fn new_replaces_nothing() {
    let scratch = Scratch::new();
    scratch.write(".gitignore", "precious");
    scratch.stencl("new .").succeeds();
    fs::remove_file(scratch.path("Cargo.toml")).unwrap();
    scratch.write("src/main.rs", "precious");
    scratch.stencl("new .").fails(1, &["main.rs", "exists"]);
    assert_eq!([scratch.read(".gitignore"), scratch.read("src/main.rs")], [b"precious"; 2]);
    assert_eq!(scratch.names(), [".gitignore", "src"]);
}

#[test]
fn the_readmes_pictures_are_the_demos() {
    let scratch = Scratch::new();
    scratch.stencl("demo --out .").succeeds();
    for name in ["landscape.png", "sobel-dst.png"] {
        let kept = in_repository("docs/pictures").join(name);
        scratch.python(&format!(
            "from PIL import Image; assert np.array_equal(*map(Image.open, [{name:?}, {kept:?}]))"
        ));
    }
}

#[test]
fn bash_completes_commands_designs_and_boards() {
    let scratch = Scratch::new();
    scratch.write("script", scratch.stencl("completions bash").succeeds().stdout);
    let offers = |line: &str| {
        let code = format!(
            "source ./script; COMP_WORDS=(stencl {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _stencl stencl ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        run(scratch.command("bash", "-c").arg(code)).succeeds().stdout
    };
    assert_eq!(offers("bui"), "build\n");
    assert_eq!(offers("run hot"), "hotspot hotspot3d\n");
    assert_eq!(offers("gen sobel --board u2"), "u200 u250 u280\n");
    assert_eq!(offers("gen sobel --target v"), "vitis vitis-hls verilog\n");
    for shell in ["elvish", "fish", "powershell", "zsh"] {
        let script = scratch.stencl(&format!("completions {shell}")).succeeds().stdout;
        assert_has(&script, &["stencl", "sweep", "vary"]);
    }
}

#[test]
fn the_generator_alone_needs_at_most_seventy_crates() {
    let line = "tree --offline --package stencl --no-default-features --edges no-dev --prefix none";
    let mut cargo = std::process::Command::new(env!("CARGO"));
    let tree = run(cargo.current_dir(in_repository("")).args(line.split(' '))).succeeds().stdout;
    let crates =
        std::collections::BTreeSet::from_iter(tree.lines().map(|line| line.split(" (").next()));
    assert!(tree.contains("stencl-codegen") && crates.len() <= 70, "{tree}");
}

/// That example's own test runs the kernels that its build script has generated.
#[test]
fn the_example_of_a_build_script_takes_the_generator_alone() {
    let line =
        "tree --offline --workspace --edges normal,build --no-dedupe --depth 1 --format {p}[{f}]";
    let mut cargo = std::process::Command::new(env!("CARGO"));
    let tree = run(cargo.current_dir(in_repository("")).args(line.split(' '))).succeeds().stdout;
    let example = tree.split("\n\n").find(|package| package.starts_with("build-script ")).unwrap();
    let generator = example.lines().find(|line| line.contains(" stencl v")).unwrap();
    assert!(generator.ends_with("[]"), "{example}");
}
