// The way of a request through a middleware: skip, resolve, decide, then refuse, hold or pass.
'use strict';

const { DECIDE } = require('./claim');
const { notify } = require('./hooks');
const native = require('./native');
const { show } = require('./options');
const { lastDecision, lastDescribed, lastFailure, lastShadowRefuser, lastShares } = require('./outcome');
const { BODY_LINE, hasEnded, onEnd, sendJson, setLimitHeaders, setRetryAfter } = require('./response');
const { BadCost } = require('./route-limit');

/** @typedef {import('./claim').Office} Office */
/** @typedef {import('./response').Response} Response */
/** @typedef {import('./route-limit').RouteCheck} RouteCheck */
/** @typedef {(error?: unknown) => void} Next */

/**
 * @typedef {object} Verdict
 * @property {import('../index').DecisionEvent} event
 * @property {number} status of a refusal
 * @property {string} body of a refusal
 * @property {() => void} [pass] marks a held request as let through
 */

const MAX_HELD_DEFAULT = 10_000;
const TIMEOUT_MAX_MS = 2 ** 31 - 1;

/** @param {any} value @returns {value is PromiseLike<any>} */
const isThenable = (value) => typeof value?.then === 'function';

/** To Express, next() with nothing, 'route' or 'router' is no error, and would skip the limit. */
function asError(/** @type {unknown} */ thrown) {
  return typeof thrown === 'object' && thrown !== null
    ? thrown
    : new Error(`headgate: a callback threw ${show(thrown)}`);
}

/** @param {unknown} error @param {Response} response @param {Next} next */
function fail(error, response, next) {
  if (error instanceof BadCost) sendJson(response, 400, JSON.stringify({ message: error.message }));
  else next(asError(error));
}

class Gate {
  #held = 0;
  #limits;
  #placement;
  #options;

  /**
   * @param {import('./route-limit').RouteLimit[]} limits
   * @param {{office: Office}} placement
   * @param {Record<string, any>} options
   */
  constructor(limits, placement, { skip, handler, onDecision, headers = true, maxHeld = MAX_HELD_DEFAULT }) {
    this.#limits = limits;
    this.#placement = placement;
    this.#options = { skip, handler, onDecision, headers, maxHeld };
  }

  /** Nothing waits for a later turn unless a callback or Redis does. */
  handle(/** @type {object} */ request, /** @type {Response} */ response, /** @type {Next} */ next) {
    let verdict;
    try {
      const skips = this.#options.skip?.(request, response);
      verdict = isThenable(skips)
        ? Promise.resolve(skips).then((yes) => (yes ? undefined : this.#resolve(request, response)))
        : skips
          ? undefined
          : this.#resolve(request, response);
    } catch (error) {
      return fail(error, response, next);
    }
    if (!(verdict instanceof Promise)) return this.#act(verdict, request, response, next);
    return verdict.then(
      (settled) => this.#act(settled, request, response, next),
      (error) => fail(error, response, next),
    );
  }

  /** @param {object} request @param {Response} response */
  #resolve(request, response) {
    const values = [];
    try {
      for (const { key, cost } of this.#limits) {
        values.push(typeof key === 'function' ? key(request, response) : key);
        values.push(typeof cost === 'function' ? cost(request, response) : cost);
      }
    } catch (error) {
      // An earlier callback's promise may yet reject, with nobody left to hear of it.
      Promise.allSettled(values);
      throw error;
    }
    if (!values.some(isThenable)) return this.#decide(values, request, response);
    return Promise.all(values).then((settled) => this.#decide(settled, request, response));
  }

  /** @param {unknown[]} values each limit's key and cost @param {object} request @param {Response} response */
  #decide(values, request, response) {
    /** @type {RouteCheck[]} */
    const checks = [];
    for (let i = 0; i < this.#limits.length; i++) {
      const check = this.#limits[i].check(request, values[2 * i], values[2 * i + 1]);
      if (check) checks.push(check);
    }
    if (checks.length === 0) return undefined;
    const { office } = this.#placement;
    return office.ask(DECIDE, checks, (claim) => this.#judge(office, claim, checks, request, response));
  }

  /**
   * @param {Office} office
   * @param {number} claim
   * @param {RouteCheck[]} checks
   * @param {object} request
   * @param {Response} response
   * @returns {Verdict}
   */
  #judge(office, claim, checks, request, response) {
    const { rule, key, shadow, limit } = checks[lastDescribed()];
    const event = describe(rule.label, key, lastShadowRefuser() < 0 ? undefined : checks[lastShadowRefuser()]);
    const isFull = event.delayMs > 0 && this.#held >= this.#options.maxHeld;
    const failure = lastFailure() ?? (isFull ? 'Too many requests are waiting' : undefined);
    if (failure) {
      refundAll(claim, checks);
      office.end(claim);
      const shed = { allowed: false, outcome: 'shed', retryAfterSec: 1, retryAfterMs: 1000, delayMs: 0 };
      const body = JSON.stringify({ message: failure, retryAfterSec: 1 });
      return { event: Object.assign(event, shed), status: 503, body };
    }
    const lines = native.announce(claim).split('\n');
    /** @type {Verdict} */
    const verdict = { event, status: limit.status, body: lines[BODY_LINE] };
    if (event.allowed && (event.delayMs > 0 || checks.some(outlivesDecision))) {
      verdict.pass = this.#follow(office, claim, checks, event.delayMs > 0, request, response);
    } else {
      office.end(claim);
    }
    if (this.#options.headers && !shadow) setLimitHeaders(response, lines, event);
    return verdict;
  }

  /**
   * Ends the claim when the response does. Returns what lets a held request through.
   * @param {Office} office
   * @param {number} claim
   * @param {RouteCheck[]} checks
   * @param {boolean} isHeld
   * @param {object} request
   * @param {Response} response
   */
  #follow(office, claim, checks, isHeld, request, response) {
    const stopHolding = () => {
      this.#held -= Number(isHeld);
      isHeld = false;
    };
    this.#held += Number(isHeld);
    onEnd(request, response, () => {
      // A response that was never sent has status 200 too, and must not refund a failed login.
      const status = response.headersSent ? response.statusCode : 0;
      checks.forEach(({ limit }, index) => {
        if (isHeld || limit.refundsOn(status)) native.settleClaim(claim, index, 0);
      });
      stopHolding();
      office.end(claim);
    });
    return stopHolding;
  }

  /** @param {Verdict | undefined} verdict @param {object} request @param {Response} response @param {Next} next */
  #act(verdict, request, response, next) {
    if (!verdict) return next();
    const { allowed, delayMs } = verdict.event;
    if (this.#options.onDecision) notify('onDecision', this.#options.onDecision, { ...verdict.event }, request);
    if (!allowed) return this.#refuse(verdict, request, response, next);
    // Its slot has gone back already, so its work would be done outside the limit.
    if (verdict.pass && hasEnded(request, response)) return;
    if (delayMs === 0) return next();
    hold(delayMs, request, response, () => {
      verdict.pass?.();
      next();
    });
  }

  /** @param {Verdict} verdict @param {object} request @param {Response} response @param {Next} next */
  #refuse({ event, status, body }, request, response, next) {
    const { handler, headers } = this.#options;
    if (!headers || event.outcome === 'shed') setRetryAfter(response, event.retryAfterSec);
    if (!handler) return sendJson(response, status, body);
    response.statusCode = status;
    try {
      const result = handler(request, response, next, event);
      // Express's own result of res.send() is no promise, but Fastify's reply is a thenable.
      if (result instanceof Promise) result.catch((error) => next(asError(error)));
    } catch (error) {
      next(asError(error));
    }
  }
}

/**
 * @param {string} name
 * @param {unknown} key
 * @param {RouteCheck | undefined} shadowRefuser
 * @returns {import('../index').DecisionEvent}
 */
function describe(name, key, shadowRefuser) {
  const { allowed, remaining, retryAfterSec, retryAfterMs, resetMs, delayMs } = lastDecision();
  return {
    allowed,
    remaining,
    retryAfterSec,
    retryAfterMs,
    resetMs,
    delayMs,
    outcome: allowed ? 'allowed' : 'limited',
    name,
    key,
    shadowRefusal: shadowRefuser?.rule.label ?? null,
    fellBack: lastShares() > 0,
  };
}

/** @param {RouteCheck} check */
const outlivesDecision = ({ rule, limit }) => rule.holdsSlots || limit.refunds.size > 0;

/** @param {number} claim @param {RouteCheck[]} checks */
function refundAll(claim, checks) {
  checks.forEach((_, index) => native.settleClaim(claim, index, 0));
}

/** @param {number} delayMs @param {object} request @param {Response} response @param {() => void} pass */
function hold(delayMs, request, response, pass) {
  const longer = () => hold(delayMs - TIMEOUT_MAX_MS, request, response, pass);
  const timer = delayMs > TIMEOUT_MAX_MS ? setTimeout(longer, TIMEOUT_MAX_MS) : setTimeout(pass, delayMs);
  onEnd(request, response, () => clearTimeout(timer));
}

module.exports = { Gate };
