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
  | "code";

/** Step i lasts from times[i] to times[i + 1]. NaN is unknown. */
interface Steps {
  times: Float64Array;
  means: Float32Array;
  /** The extremes of the readings that were joined into each step. */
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

/** A small table that the program fills: of phases, ranks or GPUs. */
interface Table {
  title: string;
  columns: { title: string; unit: Unit }[];
  rows: (Interval & { values: (number | null)[] })[];
}

interface Section {
  title: string;
  /** Whether it is open at first. */
  isMain: boolean;
  isCompact: boolean;
  /** Whether it is that of one host, rank or GPU. */
  isOwned: boolean;
  panels: Panel[];
}

interface Finding {
  kind: string;
  text: string;
  start: number | null;
  end: number | null;
  /** The task most involved, or -1. */
  task: number;
}

interface Meta {
  span: Span;
  /** Without a timeline, the distance between two readings; otherwise null. */
  readingStep: number | null;
  status: { text: string; tone: "good" | "bad" | "warning" }[];
  about: string[];
  totals: { label: string; value: string; note: string }[];
  warnings: string[];
  findings: Finding[];
  /** The first is that of the phases. */
  tables: Table[];
  gpuCodes: { owner: string; metric: string; steps: Steps }[];
  marks: Interval[];
  gaps: Interval[];
  facts: { owner: string; key: string; value: string }[];
  sections: Section[];
  /** The titles of the places where tasks ran. */
  groups: string[];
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
  start: Float64Array;
  duration: Float64Array;
  cpu: Float64Array;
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
  /** Per stack. A caller comes before those that it calls. */
  caller: Int32Array;
  frame: Int32Array;
  samples: {
    time: Float64Array;
    count: Float64Array;
    weight: Float64Array;
    stack: Int32Array;
    event: Int32Array;
    task: Int32Array;
    program: Int32Array;
  };
}

interface Run extends Meta {
  phases: Table["rows"];
  texts: Texts;
  /** They can outweigh all the rest, so they are unpacked when first wanted. */
  commands(): Promise<Texts>;
  tasks: Tasks;
  /** A task's series, by their index in `taskLines`. */
  taskSteps(task: number): Map<number, Steps> | undefined;
  profile: Profile;
}

interface Matches {
  flags: Uint8Array;
  /** In the order of their starts. */
  ids: Int32Array;
}

interface State {
  view: Span;
  range: Span | null;
  task: number;
  finding: number;
  query: string;
  only: boolean;
  layout: string;
  colour: string;
  /** Whether tasks are folded unless listed in `toggled`, which has group g as -1 - g. */
  folded: boolean;
  toggled: number[];
  /** A table's order: a column's key, after "-" for the reverse. */
  sort: string;
  theme: string;
  event: number;
  program: number;
  inverted: boolean;
  /** The frames from the flame graph's root to the box that fills its width. */
  focus: number[];
  functionQuery: string;
  functionSort: string;
  smallSort: string;
  // These are not kept in the address.
  matches: Matches | null;
  /** Changes when a task has to be scrolled to. */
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

interface Uint8ArrayConstructor {
  fromBase64?(text: string): Uint8Array<ArrayBuffer>;
}
