// What src/report/page writes, and what the modules share. Times are nanoseconds into the run.

type Span = [from: number, to: number];

type Unit =
  | ""
  | "count"
  | "nanoseconds"
  | "bytes"
  | "percent"
  | "cores"
  | "W"
  | "J"
  | "celsius"
  | "MHz"
  | "code"
  | "text";

/** Step i lasts from times[i] to times[i + 1]. NaN is unknown. */
interface Steps {
  times: Float64Array;
  means: Float32Array;
  /** The extremes of the readings that were joined into each step. */
  lows: Float32Array;
  highs: Float32Array;
}

/** A series by columns of pixels. */
interface Columns {
  means: Float32Array;
  lows: Float32Array;
  highs: Float32Array;
}

interface Measure {
  unit: Unit;
  perSecond: boolean;
}

interface Line {
  name: string;
  filled: boolean;
  /** It is always at one end of its scale, so only its mean tells anything. */
  isOnOrOff?: boolean;
  steps: Steps;
}

interface Panel extends Measure {
  title: string;
  /** What the values cannot or may not pass. */
  limit: number | null;
  lines: Line[];
}

interface Interval {
  name: string;
  /** The host, rank or GPU, where that needs saying. */
  owner?: string;
  start: number;
  end: number;
}

type Cell = number | string | null;

/** A small table that the program fills: of phases, ranks, GPUs and so on. */
interface Table {
  key: string;
  title: string;
  note: string;
  columns: { title: string; unit: Unit }[];
  rows: TableRow[];
}

interface TableRow extends Interval {
  values: Cell[];
  /** An index into `ranks`, or -1. */
  rank?: number;
  /** Of a phase: its thin row, the index of the phase around it, and its thread if they differ. */
  band?: number;
  parent?: number;
  thread?: string;
  /** The task or phase that a click selects. */
  task?: number;
  phase?: number;
  /** Of a Python line. */
  frame?: number;
}

type TaskSum = "cpu" | "read" | "written" | "kernelTime";

/** A figure of the summary, and how to work it out for a part of the time. */
interface Figure {
  label: string;
  unit: Unit;
  whole: number;
  isEstimate: boolean;
  /** Of the curves, each with its weight: the sum of their areas, their peak, or their mean. */
  rule: "sum" | "peak" | "mean";
  curves: Steps[];
  weights: number[];
  /** What stands in where no curve is known. */
  taskSum: TaskSum | null;
  /** When a peak was, if it may lie between the readings. */
  peakTime: number | null;
}

/** A stretch of time, of one rank or with -1 of all. */
interface Scope {
  span: Span;
  rank: number;
}

interface KernelSum {
  gpu: string;
  /** The id of a text. */
  name: number;
  ns: number;
  count: number;
}

/** Segment i lasts from times[i] to times[i + 1]. What it lacks is -1. */
interface PathColumns {
  times: Float64Array;
  task: Int32Array;
  /** Indices into `causes`, the texts and `parts`. */
  cause: Int32Array;
  object: Int32Array;
  part: Int32Array;
}

/** Those of task t are first[t] to first[t + 1] - 1, in time order. */
interface Waits {
  first: Int32Array;
  start: Float64Array;
  end: Float64Array;
  cause: Int32Array;
  object: Int32Array;
}

interface Section {
  title: string;
  /** Whether it is open at first. */
  isMain: boolean;
  isCompact: boolean;
  /** Whether it is that of one host, rank or GPU. */
  isOwned: boolean;
  rank: number;
  panels: Panel[];
}

interface Finding {
  kind: string;
  text: string;
  /** With its saving; or empty. */
  advice: string;
  start: number | null;
  end: number | null;
  /** The task most involved, or -1; and all of them. */
  task: number;
  tasks: Int32Array;
}

interface Meta {
  span: Span;
  /** Without a timeline, the distance between two readings; otherwise null. */
  readingStep: number | null;
  status: { text: string; tone: "good" | "bad" | "warning" }[];
  about: string[];
  totals: { label: string; value: string; note: string }[];
  warnings: string[];
  opening: { key: "failed" | "time" | "hottest" | "cause" | "try"; label: string; text: string }[];
  findings: Finding[];
  /** The finding that the opening is about, and the task that failed the run; or -1. */
  leadingFinding: number;
  failure: number;
  causes: { name: string; activity: string }[];
  isPathInferred: boolean;
  figures: Figure[];
  ranks: (Interval & { figures: Figure[] })[];
  tables: Table[];
  gpuCodes: { owner: string; metric: string; steps: Steps }[];
  marks: Interval[];
  gaps: Interval[];
  facts: { owner: string; key: string; value: string }[];
  sections: Section[];
  /** The places where tasks ran. */
  groups: { name: string; rank: number; gpu?: string }[];
  /** The kinds of series that a task may have. The first is its CPU use. */
  taskLines: (Measure & { name: string })[];
  taskNoun: string;
  events: { name: string; unit: string }[];
}

interface Texts {
  get(id: number): string;
  /** Sets 1 for each text that holds the word, in any case. */
  find(word: string): Uint8Array;
}

/** Columns, indexed by a task's id. Unknown is NaN, or -1 in an integer column. */
interface Tasks {
  count: number;
  byStart: Int32Array;
  /** Those that are GPU kernels, by start. */
  kernels: Int32Array;
  start: Float64Array;
  duration: Float64Array;
  cpu: Float64Array;
  /** The part of that which was used before the run began. */
  cpuBefore: Float64Array;
  memory: Float64Array;
  read: Float64Array;
  written: Float64Array;
  pid: Float64Array;
  parent: Int32Array;
  group: Int32Array;
  exitCode: Int32Array;

  flags: Int32Array;
  /** Ids of texts. */
  signal: Int32Array;
  label: Int32Array;
  program: Int32Array;
  kind: Int32Array;
  command: Int32Array;
}

interface Profile {
  /** Per frame: ids of texts. */
  name: Int32Array;
  module: Int32Array;
  source: Int32Array;
  /** Per stack. A caller comes before those that it calls. */
  caller: Int32Array;
  frame: Int32Array;
  /** The frame of the Python line that its time goes to, or -1. */
  line: Int32Array;
  samples: {
    time: Float64Array;
    count: Float64Array;
    weight: Float64Array;
    stack: Int32Array;
    event: Int32Array;
    task: Int32Array;
    program: Int32Array;
    /** Of the stretch around its time that it stands for. Empty if all are instants. */
    length: Float64Array;
  };
}

interface Run extends Meta {
  phases: TableRow[];
  phaseColumns: Table["columns"];
  /** The largest parts of the critical path. */
  parts: TableRow[];
  path: import("./data/path.js").Path;
  waits: Waits;
  texts: Texts;
  /** They can outweigh all the rest, so they are unpacked when first wanted. */
  commands(): Promise<Texts>;
  tasks: Tasks;
  /** By task: the call that launched a kernel or copy, or -1. */
  launches: Int32Array;
  /** A task's series, by their index in `taskLines`. */
  taskSteps(task: number): Map<number, Steps> | undefined;
  profile: Profile;
}

interface Matches {
  /** Says which they are, after "processes". */
  title: string;
  flags: Uint8Array;
  /** In the order of their starts. */
  ids: Int32Array;
}

/** The numbers are indices into the run's lists, or -1. */
interface Selected {
  range: Span | null;
  task: number;
  rank: number;
  phase: number;
  finding: number;
  cause: number;
  part: number;
  /** The id of its name. */
  kernel: number;
}

interface State extends Selected {
  view: Span;
  query: string;
  only: boolean;
  layout: string;
  colour: string;
  /** Whether tasks are folded unless listed in `toggled`, which has group g as -1 - g. */
  folded: boolean;
  toggled: number[];
  /** The keys of the sections that are not open or shut as they were at first. */
  sections: string[];
  /** A table's order: a column's key, after "-" for the reverse. */
  sort: string;
  theme: string;
  event: number;
  program: number;
  inverted: boolean;
  /** The frames from the flame graph's root to the box that fills its width. */
  focus: number[];
  /** The function that was clicked in the table, or -1. */
  frame: number;
  functionQuery: string;
  functionSort: string;
  /** The orders of the small tables, each after its key and a dot. */
  sorts: string[];
  // These are not kept in the address.
  matches: Matches | null;
  /** Changes when the selection has to be scrolled to. */
  reveal: number;
  /** Changes when the page's width or colours do. */
  look: number;
}

/** Row r holds items first[r] to first[r + 1] - 1: tasks in time order that do not overlap. */
interface Rows {
  count: number;
  first: Int32Array;
  /** A row without tasks is the heading of this group. */
  group: Int32Array;
  /** In a tree: the indentation, and how many descendants the task has. */
  depth: Int32Array | null;
  descendants: Int32Array | null;
  /** In lanes: what the rows from this one on hold. */
  titles?: Map<number, string>;
  task: Int32Array;
  start: Float64Array;
  end: Float64Array;
  /** By task: its row, or -1. */
  rowOf: Int32Array;
}

/** What the task chart is drawn from. */
interface Scene {
  run: Run;
  rows: Rows;
  ranks: Uint8Array;
  colours: Uint8Array;
  hasCpu: boolean;
  scroll: number;
  isFolded(key: number): boolean;
  gridTimes: number[];
}

/** A task's bar, in CSS pixels. */
interface BarBox {
  id: number;
  left: number;
  right: number;
  y: number;
}

interface TaskRows {
  reveal(): void;
  topOfRow(): number;
}

/** A function as reached by one path. */
interface Call {
  frame: number;
  weight: number;
  count: number;
  children(): Call[];
}

interface TableColumn {
  key: string;
  title: string;
  /** A number sorts largest first, and a text from A. */
  value(id: number): number | string;
  cell(id: number): string | Node;
  isText?: boolean;
}

interface TableSpec {
  /** Names the table's order: a key of the state, or else one within `sorts`. */
  key: string;
  columns: TableColumn[];
  ids(): Int32Array;
  defaultSort?: string;
  watches: (keyof State)[];
  choose?(id: number): void;
  isChosen?(id: number): boolean;
}

interface Uint8ArrayConstructor {
  fromBase64?(text: string): Uint8Array<ArrayBuffer>;
}
