// What tla-view hands to the page. All analysis is done before; the page only draws.
//
// CMake builds one file from page.html. It replaces each
//     <link rel="stylesheet" href="NAME.css">      and      <script src="NAME.js"></script>
// written exactly so, by the content of that file in this folder. So scripts are classic scripts,
// run in the order of their tags, and must not contain `</script` or `<!--`.
// Before its scripts, page.html holds once
//     <script id="data" type="application/json">@DATA@</script>
// and tla-view puts a PageData there, with every `<` written as \u003c. Strings are the user's
// text: show them with textContent. In Jupyter the page runs in a sandboxed iframe, which has no
// storage or history.
//
// Times are cycles unless their name ends in _us. Shares run from 0 to 1. An index of -1 is none.

interface PageData {
  /** One, or two to compare: before, then after. */
  traces: TraceData[];
  comparison: Comparison | null;
}

type Pipe = "S" | "MTE1" | "MTE2" | "MTE3" | "M" | "V" | "FIX";
type CoreKind = "cube" | "vector";

/** As docs/formats.md describes /watched/index. */
interface WatchedVariable {
  name: string;
  file: string;
  line: number;
  kind: string;
  dtype: string;
  array_dtype: string;
  memory: string | null;
  loops: string[];
}

interface WatchedValue {
  variable: number;
  block: number;
  core: string;
  thread: number | null;
  iteration: number;
  loops: number[];
  shape: number[];
  offset: number;
}

interface TraceData {
  watched: { variables: WatchedVariable[]; values: WatchedValue[]; notes: string[]; data: Column };
  /** The file's name. */
  label: string;
  kernel: string;
  block_num: number;
  cycles: number;
  time_us: number;
  /** Microseconds are cycles / clock_mhz. */
  chip: { name: string; clock_mhz: number };
  /** False if a deadlock or a fault ended the run. */
  finished: boolean;
  sources: { path: string; text: string }[];
  /** `file` indexes sources, `line` counts from 1, and `caller` indexes locations. */
  locations: { file: number; line: number; function: string; caller: number }[];
  /** Tensors, in "gm", and allocations. Entry 0 is none. Those without a name have no size. */
  buffers: {
    name: string;
    memory: string;
    address: number;
    bytes: number;
    location: number;
    /** An allocation's lifetime, in steps of its core's program from 1; 0 if unknown or unused. */
    first_step: number;
    last_step: number;
    /** The locations of its first and last use, or -1. */
    first_use: number;
    last_use: number;
  }[];
  /** The on-chip memories, for the memory map. */
  memories: { name: string; bytes: number }[];
  operations: Operation[];
  /** Flag, mutex and function names and mmad types, as text to show. Entry 0 is "". */
  subjects: string[];
  vector_functions: VectorFunction[];
  findings: Finding[];
  analysis: Analysis;
  /** The part of the run that `events` holds. The analysis always covers the whole run. */
  window: { start: number; end: number; events: number; total_events: number; note: string };
  /** By core, then in the order in which data flows. Lane i has events first to first + count. */
  lanes: {
    core: string;
    cluster: number;
    kind: CoreKind;
    pipe: Pipe;
    first: number;
    count: number;
  }[];
  events: Events;
  path: PathSegments;
}

interface Operation {
  /** A mnemonic such as "copy_gm2ub", or "scalar" for arithmetic, or "unit_flag" for that wait. */
  name: string;
  /** A wait lasts as long as it held its pipe. A signal lasts 0, and stands where it fired. */
  role: "work" | "wait" | "signal";
}

/**
 * base64 of a zlib stream (DecompressionStream "deflate") of little-endian numbers. With `delta`,
 * each is the difference from the one before: sum them into a Float64Array.
 */
interface Column {
  type: "u8" | "u16" | "i32" | "f64";
  delta: boolean;
  data: string;
}

/** Sorted by lane, then start. In a lane, the stretches from start to start + busy are disjoint. */
interface Events {
  count: number;
  start: Column;
  /** How long it held its pipe. Often 0 for a wait. */
  busy: Column;
  /** From then until its data had arrived, while the pipe went on. */
  tail: Column;
  /** From its dispatch by the scalar unit until `start`. */
  queued: Column;
  operation: Column;
  subject: Column;
  location: Column;
  block: Column;
  bytes: Column;
  /** Of its bytes of global memory, those that missed L2. */
  l2_miss_bytes: Column;
  /** Indices into buffers: what it mainly reads and writes. */
  src: Column;
  dst: Column;
  /**
   * The event that it waited for, or -1: a wait's signal (draw the arrow from there to the wait's
   * end), the work that a signal or a barrier let finish, or the other side of a unit flag.
   */
  waited_for: Column;
  /** Bit 0: on the critical path. Bit 1: it never finished, as in a deadlock. */
  marks: Column;
}

/** The critical path in time order. The segments of a whole run tile 0 to `cycles`. */
interface PathSegments {
  count: number;
  start: Column;
  cycles: Column;
  /** -1 for the launch, and for an event that the window leaves out. */
  event: Column;
}

/** `file` is a path, as in sources; it is "" and `line` is 0 where no line is known. */
interface SourceLine {
  file: string;
  line: number;
  text: string;
}

interface Finding {
  kind: string;
  severity: "error" | "warning";
  message: string;
  fix: string;
  count: number;
  buffer?: string;
  locations: (SourceLine & {
    function: string;
    note: string;
    callers: SourceLine[];
    /** Where it happened: an index into events, and that event's start. Both may be -1. */
    event: number;
    cycle: number;
  })[];
}

interface VectorFunction {
  name: string;
  kind: "simd" | "simt";
  /** The `subject` of the events that call it. */
  subject: number;
  location: number;
  code: {
    text: string;
    location: number;
    /** How many loops and branches enclose it. */
    depth: number;
    port: "compute" | "load" | "store" | "scalar";
    issue_cycles: number;
    latency_cycles: number;
    /** Vector registers that hold a value here, of 32. */
    live: number;
    spill: boolean;
  }[];
}

/** As `tla-view --json` gives it. Every list of costs has the largest first. */
interface Analysis {
  /** A few plain sentences, to show first. */
  summary: string[];
  bound: SourceLine & {
    /** A Pipe, or "no_double_buffer", "no_overlap", "sync", "launch", "deadlock" or "fault". */
    cause: string;
    share: number;
  };
  critical_path: {
    /** Equal to the kernel's, and to the sum of each list. */
    cycles: number;
    /** Besides pipes there are "sync", the time that signals travel, and "launch". */
    by_pipe: { pipe: string; cycles: number; share: number }[];
    by_line: (SourceLine & { pipe: string; cycles: number; share: number })[];
  };
  /** Each line that ran or called one that did, by file and line. Sums are over all cores. */
  lines: (SourceLine & {
    /** Where it spent most, with the lines that it calls. */
    pipe: Pipe;
    count: number;
    busy_cycles: number;
    stall_cycles: number;
    bytes: number;
    critical_cycles: number;
    /** With the lines that it calls. */
    inclusive_critical_cycles: number;
  })[];
  /** For the average core of a kind, the shares of busy and of the stalls add up to 1. */
  pipes: {
    core: CoreKind;
    pipe: Pipe;
    cores: number;
    busy_cycles: number;
    busy_share: number;
    /** `cause` is text, such as "flag from MTE2", "queue full" or "nothing issued". */
    stalls: { cause: string; cycles: number; share: number }[];
  }[];
  routes: { route: string; count: number; bytes: number; busy_cycles: number; gb_per_s: number }[];
  /** hit_rate is null if the kernel moved nothing through L2. */
  l2: { bytes: number; miss_bytes: number; hit_rate: number | null };
  roofline: {
    flops: number;
    hbm_bytes: number;
    /** The least time that each resource of the whole chip needs: "cube", "HBM", "L2", "vector". */
    limits: { resource: string; cycles: number; share: number }[];
    /** The largest of those shares: 1 is on the roofline. */
    share: number;
    tflops: number;
    hbm_gb_per_s: number;
  };
  balance: {
    core: CoreKind;
    cores_used: number;
    cores_on_chip: number;
    /** 1 - mean / greatest of busy_cycles. */
    imbalance: number;
    /** busy_cycles is that of the core's busiest pipe. */
    cores: { core: string; blocks: number; busy_cycles: number; end: number }[];
  }[];
  /** `index` is into TraceData.vector_functions. Sums are over all calls. */
  vector_functions: (SourceLine & {
    index: number;
    name: string;
    calls: number;
    cycles: number;
    vector_registers: number;
    mask_registers: number;
    /** Spill and reload instructions in its code. */
    spills: number;
    /** Register instructions per cycle. */
    issue_rate: number;
    conflict_cycles: number;
    conflicts: { buffers: [string, string]; cycles: number }[];
  })[];
}

/** Pairs are [before, after]. Cycles are those of the critical path, unless named otherwise. */
interface Comparison {
  summary: string[];
  time_us: [number, number];
  by_pipe: { pipe: string; cycles: [number, number]; busy_share: [number, number] }[];
  /** Lines are matched by their text, so they may have moved. The largest change comes first. */
  by_line: {
    lines: [SourceLine | null, SourceLine | null];
    pipe: string;
    cycles: [number, number];
    busy_cycles: [number, number];
    count: [number, number];
  }[];
}
