'use strict';

const { show } = require('./options');

/** Hooks that have thrown, so that each is reported once. */
const reported = new WeakSet();

/**
 * Calls one of the app's observers. Its fault must not change a decision, or end the process.
 * @param {string} name
 * @param {(...values: any[]) => unknown} hook
 * @param {unknown[]} values
 */
function notify(name, hook, ...values) {
  /** @param {unknown} error */
  const report = (error) => {
    if (reported.has(hook)) return;
    reported.add(hook);
    process.emitWarning(
      `headgate: ${name} threw ${error instanceof Error ? error.stack : show(error)}`,
      'HeadgateWarning',
    );
  };
  try {
    const result = hook(...values);
    if (result instanceof Promise) result.catch(report);
  } catch (error) {
    report(error);
  }
}

module.exports = { notify };
