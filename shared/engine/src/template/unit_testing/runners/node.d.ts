// The parts of Node that the runners use.

/** A test, suite or hook, as Node's test runner keeps it. */
interface Test {
  name: string;
  parent: Test | null;
  subtests: Test[];
  pendingSubtests: unknown[];
  activeSubtests: number;
  buildSuite?: Promise<void>;
  timeout: number | null;
  passed: boolean;
  skipped: boolean;
  isTodo: boolean;
  message: string | null;
  error: TestError | null;
  createHook(this: Test, name: string, ...rest: unknown[]): unknown;
  run(this: Test): Promise<void>;
  pass(): void;
  postRun(this: Test, ...rest: unknown[]): void;
}

interface TestError extends Error {
  code?: string;
  failureType?: string;
}

declare const __dirname: string;
declare const __filename: string;
declare const require: {
  // biome-ignore lint/suspicious/noExplicitAny: Each caller states what the module holds.
  (name: string): any;
  resolve(name: string, options: { paths: string[] }): string;
};
declare const Buffer: { from(text: string): object };
declare const process: {
  argv: string[];
  env: Record<string, string | undefined>;
  execArgv: string[];
  exitCode?: number;
  mainModule?: object;
  cwd(): string;
  exit(code: number): never;
  on(event: string, listener: () => void): void;
};
declare function setImmediate(callback: () => void): void;

declare module "node:async_hooks" {
  type Init = (id: number, type: string, trigger: number, resource: Test) => void;
  function createHook(callbacks: { init: Init }): { enable(): void };
}
declare module "node:fs" {
  const fs: {
    existsSync(path: string): boolean;
    realpathSync(path: string): string;
    readFileSync(source: string | number, options: unknown): string;
    writeSync(descriptor: number, text: string): number;
  };
  export = fs;
}
declare module "node:stream" {
  class Readable {
    constructor(options: { read(): void });
    once(event: string, listener: () => void): void;
  }
}
declare module "node:url" {
  function pathToFileURL(path: string): { href: string };
}
declare module "node:util" {
  function inspect(value: unknown): string;
}
declare module "node:worker_threads" {
  const isMainThread: boolean;
}
