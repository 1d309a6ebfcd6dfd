// What the columns mean, for a reader who has not read docs/sweeps.md.

/** For each column, a title for an axis, and then what more there is to say. */
const MEANINGS = new Map(Object.entries({
  id: ["The point's name", "`build --point` takes it."],
  status: ["Whether the point can be used", "Click its row for the reason."],
  bound: ["What limits the rate", "It is the kernels (compute), the memory, or the link to the host."],
  builds: ["How the vendor's builds stand"],
  flags: ["What a vendor's report holds against the point"],
  reason: ["Why the point cannot be used"],
  fps: ["Frames a second"],
  seconds: ["Seconds for a frame"],
  median_ms: ["Median time of the runs, in ms"],
  share_of_copy: ["Speed as a share of a plain copy's"],
  runs: ["Runs that were timed"],
  ideal_fps: ["Frames a second at best", "This is at the full clock, with no wait for memory."],
  cycles: ["Clock cycles for a frame"],
  clock_mhz: ["Clock, in MHz"],
  ii: ["Longest initiation interval of any loop"],
  latency: ["Latency, in cycles"],
  area: ["Share of the fullest resource", "It is the largest share of the LUTs, flip-flops, block RAMs and DSPs."],
  footprint: ["Mean share of the chip", "It is the mean share of the LUTs, flip-flops, block RAMs and DSPs."],
  luts: ["LUTs"],
  flip_flops: ["Flip-flops"],
  block_rams: ["Block RAMs"],
  dsps: ["DSPs"],
  rms_error: ["Root-mean-square error"],
  max_error: ["Largest error"],
  operations: ["Operations for a frame"],
  bytes: ["Bytes to and from memory for a frame"],
  price_per_fps: ["The board's price for each frame a second"],
  cost_per_frame: ["Cost of a frame", "The board's price is spread over three years."],
  joules_per_frame: ["Joules for a frame"],
}));

// deno-lint-ignore no-unused-vars
const titleOf = (name) => MEANINGS.get(name)?.[0] ?? name;
// deno-lint-ignore no-unused-vars
const meaningOf = (name) => MEANINGS.get(name)?.join(". ") ?? "A setting that the sweep varies";
