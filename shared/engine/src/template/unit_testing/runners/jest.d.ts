// The parts of Jest that run_jest.cjs uses.

/** A test, a `describe` block or a hook, as Jest keeps it. */
interface JestNode {
  name: string;
  type?: string;
  parent?: JestNode;
  children?: JestNode[];
  mode?: string;
  timeout?: number;
  /** The runner keeps here the timeout that it has taken over. */
  stated?: number;
  errors: unknown[];
}

interface JestEvent {
  name: string;
  test?: JestNode;
  hook?: JestNode;
}

interface JestState {
  rootDescribeBlock: JestNode;
  testTimeout: number;
  stated?: number;
}

interface JestConfig {
  testEnvironment?: string;
}

interface Jest {
  runCLI(
    options: object,
    projects: string[],
  ): Promise<{ results: { testResults: { testExecError?: object; failureMessage?: string }[] } }>;
}
