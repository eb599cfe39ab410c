// Carries the addon's commands to Redis and back. What to send, when to give up and what to do
// without Redis are all decided in the addon, by the code that the gateway uses.
'use strict';

const { createHash } = require('node:crypto');
const { openClaim } = require('./claim');
const { notify } = require('./hooks');
const native = require('./native');
const { blamingOptions } = require('./options');
const { isDecided } = require('./outcome');
const { adapt } = require('./redis-client');

const ON_FAILURES = ['local', 'allow', 'deny'];

// More wait their turn with their timeouts not yet running, so that a burst is not taken for an outage.
const UNDECIDED_MAX = 1024;
const CONNECTING_POLL_MS = 5;
const IDLE_POLL_MS = 100;
const TIMEOUT_DEFAULT_MS = 100;

const script = native.script();
const scriptHash = createHash('sha1').update(script).digest('hex');
const finalizer = new FinalizationRegistry(native.freeOffice);

/**
 * @typedef {object} Question
 * @property {number} purpose
 * @property {import('./claim').Check[]} checks
 * @property {(claim: number) => any} use
 * @property {(value: any) => void} resolve
 * @property {(error: unknown) => void} reject
 */

/** @param {any} error */
const isErrorReply = (error) => /^[A-Z]{3,} /.test(error?.message);

/** @param {string} notice */
const warn = (notice) => process.emitWarning(`headgate: ${notice}`, 'HeadgateWarning');

class RedisOffice {
  /** Not yet opened. @type {Question[]} */
  #queued = [];
  #queueStart = 0;
  /** By claim. @type {Map<number, Question>} */
  #undecided = new Map();
  /** The script or hash that each command was sent with. @type {Map<number, Buffer>} */
  #sent = new Map();
  /** Since when each command has waited for the client's first connection. @type {Map<number, number>} */
  #held = new Map();
  #holdMs;
  #wasReady = false;
  /** @type {NodeJS.Timeout | undefined} */
  #timer;
  #timerDueMs = Infinity;
  #isFlushDue = false;
  #wasAsked = false;
  #self = new WeakRef(this);
  #handle;
  #adapter;
  #onNotice;

  /** @param {string} where @param {Record<string, any>} options */
  constructor(where, { client, prefix, timeoutMs = TIMEOUT_DEFAULT_MS, onFailure = 'local', onNotice = warn }) {
    this.#adapter = adapt(client);
    this.#onNotice = onNotice;
    // A command that times out is taken to have run, so one that was never sent must fail sooner.
    this.#holdMs = 0.9 * timeoutMs;
    this.#handle = blamingOptions(where, { prefix: 'redis.prefix' }, () =>
      native.createOffice(prefix, timeoutMs, ON_FAILURES.indexOf(onFailure), Number(this.#adapter.isCluster)),
    );
    finalizer.register(this, this.#handle);
    if (this.#adapter.dropEvent) client.on(this.#adapter.dropEvent, () => this.#sent.forEach(voidScript));
    this.#setTimer(0);
  }

  /** @type {import('./claim').Office['ask']} */
  ask(purpose, checks, use) {
    this.#wasAsked = true;
    this.#adapter.wake();
    this.#flushSoon();
    return new Promise((resolve, reject) => this.#queued.push({ purpose, checks, use, resolve, reject }));
  }

  /** @param {number} claim */
  end(claim) {
    native.endClaim(claim);
    this.#flushSoon();
  }

  // One turn's questions share a command. Their time starts here, after the app's own work.
  #flushSoon() {
    if (this.#isFlushDue) return;
    this.#isFlushDue = true;
    setImmediate(() => this.#flush());
  }

  #flush() {
    while (this.#queueStart < this.#queued.length && this.#undecided.size < UNDECIDED_MAX) {
      this.#open(this.#queued[this.#queueStart++]);
    }
    if (2 * this.#queueStart >= this.#queued.length) {
      this.#queued = this.#queued.slice(this.#queueStart);
      this.#queueStart = 0;
    }
    this.#isFlushDue = false;
    for (let command; (command = native.nextCommand(this.#handle));) {
      if (!this.#wasReady && this.#adapter.state() === 'connecting') this.#held.set(command, performance.now());
      else this.#send(command);
    }
    this.#collect();
    this.#setTimer(Math.min(native.dueIn(this.#handle), this.#held.size > 0 ? CONNECTING_POLL_MS : Infinity));
  }

  /** @param {Question} question */
  #open(question) {
    try {
      const claim = openClaim(this.#handle, question.purpose, question.checks);
      if (isDecided()) question.resolve(question.use(claim));
      else this.#undecided.set(claim, question);
    } catch (error) {
      question.reject(error);
    }
  }

  #collect() {
    for (let claim; (claim = native.nextDecided(this.#handle));) {
      const question = /** @type {Question} */ (this.#undecided.get(claim));
      this.#undecided.delete(claim);
      native.readClaim(claim);
      try {
        question.resolve(question.use(claim));
      } catch (error) {
        question.reject(error);
      }
    }
    for (const notice of native.takeNotices(this.#handle)?.split('\n') ?? [])
      notify('onNotice', this.#onNotice, notice);
  }

  /** @param {number} command */
  async #send(command) {
    let mayHaveRun = false;
    try {
      // A client would queue the command until it has a connection, however long that takes.
      if (this.#adapter.state() !== 'ready' || native.commandExpired(command)) throw new Error('not connected');
      mayHaveRun = this.#wasReady = true;
      const reply = await this.#run(command);
      native.commandAnswered(command, Buffer.isBuffer(reply) ? reply : Buffer.alloc(0));
    } catch (error) {
      const why = String(/** @type {Error} */ (error)?.message);
      native.commandFailed(command, Number(mayHaveRun && !isErrorReply(error)), why);
    }
    this.#collect();
    this.#flushSoon();
  }

  /** @param {number} command */
  async #run(command) {
    const keys = native.commandKeys(command).split('\0');
    const argument = native.commandArgument(command);
    /** @type {(name: 'eval' | 'evalsha', text: Buffer) => Promise<unknown>} */
    const run = (name, text) => {
      this.#sent.set(command, text);
      return this.#adapter.run(name, text, keys, argument);
    };
    const hash = Buffer.from(scriptHash);
    try {
      return await run('evalsha', hash).catch((error) => {
        if (hash.toString() !== scriptHash) throw new Error('the connection dropped, or the answer was late');
        if (!error?.message?.startsWith('NOSCRIPT') || native.commandExpired(command)) throw error;
        return run('eval', Buffer.from(script));
      });
    } finally {
      this.#sent.delete(command);
    }
  }

  /** The timer keeps the process alive only while a question waits for it. @param {number} waitMs */
  #setTimer(waitMs) {
    const dueMs = performance.now() + waitMs;
    if (dueMs < this.#timerDueMs - 1) {
      clearTimeout(this.#timer);
      this.#timerDueMs = dueMs;
      this.#timer = setTimeout(RedisOffice.#onTimer, waitMs, this.#self);
    }
    if (this.#undecided.size > 0) this.#timer?.ref();
    else this.#timer?.unref();
  }

  // After a stall, timers fire before sockets are read. Replies that have arrived must not time out.
  static #onTimer(/** @type {WeakRef<RedisOffice>} */ weak) {
    const office = weak.deref();
    if (office) setImmediate(() => office.#tick());
  }

  #tick() {
    const state = this.#adapter.state();
    this.#timerDueMs = Infinity;
    for (const [command, sinceMs] of this.#held) {
      if (state === 'connecting' && performance.now() - sinceMs < this.#holdMs) continue;
      this.#held.delete(command);
      this.#send(command);
    }
    // A client that the app has yet to connect, or has closed, is no outage until someone asks.
    if (state !== 'ready' && this.#undecided.size === 0 && !this.#wasAsked) return this.#setTimer(IDLE_POLL_MS);
    if (state === 'closed') this.#wasAsked = false;
    native.tick(this.#handle);
    for (const [command, text] of this.#sent) {
      if (native.commandExpired(command)) voidScript(text);
    }
    this.#collect();
    this.#flush();
  }
}

/**
 * ioredis sends unanswered commands again when it reconnects, and they may have run already. It
 * keeps our Buffer, so blanking that makes the second sending do nothing.
 * @param {Buffer} text
 */
function voidScript(text) {
  text.fill(' ');
}

module.exports = { ON_FAILURES, RedisOffice };
