// Other programs, run for real.
import { spawn } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { cleanUp, until } from './lifetime.mjs';

export const root = fileURLToPath(new URL('../../../', import.meta.url));

export class Program {
  stdout = '';
  stderr = '';
  /** Once it has ended: its exit status, or the name of the signal that ended it. */
  status;

  constructor(command, args, options) {
    this.child = spawn(command, args.map(String), options);
    for (const stream of ['stdout', 'stderr']) {
      this.child[stream]?.setEncoding('utf8').on('data', (text) => (this[stream] += text));
    }
    this.child.stdin?.on('error', () => {});
    this.child.on('error', (error) => (this.stderr += error.message));
    this.child.on('close', (code, signal) => (this.status = code ?? signal));
  }

  async ended() {
    try {
      await until(
        () => this.status !== undefined,
        () => `${this.child.spawnfile} to end:\n${this.stderr}`,
      );
    } finally {
      this.child.kill('SIGKILL');
    }
    return this;
  }

  /** Waits for `pattern` on stdout or stderr, and returns the match. */
  printed(pattern) {
    return until(
      () => {
        const match = pattern.exec(this.stderr) ?? pattern.exec(this.stdout);
        if (!match && this.status !== undefined) {
          throw new Error(`${this.child.spawnfile} ended (${this.status}) before ${pattern}:\n${this.stderr}`);
        }
        return match;
      },
      () => `${pattern} in:\n${this.stderr}`,
    );
  }

  peakMemoryBytes() {
    return 1024 * /^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${this.child.pid}/status`, 'utf8'))[1];
  }

  openDescriptors() {
    return readdirSync(`/proc/${this.child.pid}/fd`).length;
  }
}

/** Runs a program to its end; the result has status, stdout and stderr. */
export function run(command, args, { input, ...options } = {}) {
  const program = new Program(command, args, options);
  program.child.stdin.end(input);
  return program.ended();
}

/** Runs a program that must succeed, and returns its stdout. */
export async function output(command, args, options) {
  const { status, stdout, stderr } = await run(command, args, options);
  if (status !== 0) throw new Error(`${command} ended with ${status}:\n${stderr}${stdout}`);
  return stdout;
}

/** Starts a program that is killed when the test ends. */
export function startProgram(t, command, args, options) {
  const program = new Program(command, args, options);
  cleanUp(t, () => program.child.kill('SIGKILL'));
  return program;
}

export function curl(...args) {
  return output('curl', ['--disable', '--silent', '--show-error', '--noproxy', '*', ...args]);
}
