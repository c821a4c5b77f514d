// The JSON that ../writer.cpp puts in the page. Times are microseconds.

interface Metric {
  word: string;
  title: string;
  unit: string;
  /** The series of events that add up to it. */
  series: number[];
}

interface Functions {
  name: string[];
  module: string[];
  source: string[];
}

/** Costs at nodes. In a profile the series are running, blocked and runnable time, and switches.
 *  Where kernel time is set apart from running time, it is series 64.
 *  In a comparison they are before and after. */
interface Events {
  series: number[];
  node: number[];
  thread: number[];
  start: number[];
  span: number[];
  amount: number[];
  samples: number[];
}

interface Thread {
  name: string;
  /** With more than the number, where that does not tell it from another. So is `pid`. */
  tid: string;
  process: string;
  pid: string;
  start: number;
  end: number;
}

interface PageData {
  title: string;
  notes: string[];
}

interface CallData extends PageData {
  functions: Functions;
  /** Node 0 is above all stacks. A caller comes before its callees; `callee` is a function. */
  nodes: { caller: number[]; callee: number[] };
  events: Events;
}

interface ProfileData extends CallData {
  kind: "profile";
  metrics: Metric[];
  metric: string;
  duration: number;
  /** The time that the threads span. */
  begin: number;
  end: number;
  frequency: number;
  stacks: { walked: number; complete: number };
  threads: Thread[];
}

interface ComparisonData extends CallData {
  kind: "comparison";
  metric: Metric;
  runs: [number, number];
  normalize: boolean;
  significant: string[];
  /** A function's name, the intervals of its self and total change, and its verdict. */
  verdicts: string[][];
  facts: [string, string][];
}

interface SpeedUpData extends PageData {
  kind: "speed-up";
  /** A bound that is infinite is null. */
  points: { threads: number; speedUp: number; low: number | null; high: number | null }[];
  tables: { title: string; headings: string[]; rows: string[][] }[];
}

// Every current browser has this, but TypeScript 4.8 does not know it.
interface CanvasPath {
  roundRect(x: number, y: number, width: number, height: number, radius: number): void;
}
