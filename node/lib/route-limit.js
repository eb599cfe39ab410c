// One limit of a middleware: its rule, and how a request becomes a check of it.
'use strict';

const { addressArguments, clientAddress, isCost, keyArguments, requestKeyArguments } = require('./key');
const { aBoolean, aFunction, kind, whole } = require('./options');
const { createRule } = require('./rule');

const STATUS_PATTERN = /^[1-5](\d\d|xx)$/i;
const STATUSES_MAX = 500;
const GLOBAL_KEY = keyArguments('');

/** @param {unknown} value */
const isStatusPattern = (value) => ['string', 'number'].includes(typeof value) && STATUS_PATTERN.test(String(value));

const REQUEST_OPTIONS = {
  key: kind("a function, 'ip' or 'global'", (value) => aFunction.accepts(value) || ['ip', 'global'].includes(value)),
  keyResolver: aFunction,
  cost: kind('a whole number from 0 up, or a function', (value) => aFunction.accepts(value) || isCost(value)),
  refund: kind("statuses such as ['2xx', 404]", (value) =>
    Array.isArray(value) ? value.length <= STATUSES_MAX && value.every(isStatusPattern) : isStatusPattern(value),
  ),
  shadow: aBoolean,
  status: whole(400, 599),
};

/** A request whose cost is no cost, which is the client's fault. */
class BadCost extends Error {}

/** @typedef {import('./claim').Check & {limit: RouteLimit, key: unknown}} RouteCheck */

class RouteLimit {
  /** @param {string} where @param {Record<string, any>} options */
  constructor(where, options) {
    if (options.key !== undefined && options.keyResolver !== undefined) {
      throw new TypeError(`${where}: key and keyResolver are one option; give either`);
    }
    this.rule = createRule(where, options);
    this.key = options.key ?? options.keyResolver ?? 'ip';
    this.cost = options.cost ?? 1;
    /** @type {boolean} */
    this.shadow = options.shadow ?? false;
    /** @type {number} */
    this.status = options.status ?? 429;
    this.refunds = new Set([options.refund ?? []].flat().map((status) => String(status).toLowerCase()));
  }

  /** @param {number} status */
  refundsOn(status) {
    return this.refunds.has(String(status)) || this.refunds.has(`${Math.floor(status / 100)}xx`);
  }

  /**
   * Takes what the key and cost functions gave. A shadow limit sits out a request with a bad cost.
   * @param {object} request
   * @param {unknown} resolvedKey
   * @param {unknown} resolvedCost
   * @returns {RouteCheck | undefined}
   */
  check(request, resolvedKey, resolvedCost) {
    const isDigits = typeof resolvedCost === 'string' && /^\d+$/.test(resolvedCost);
    const cost = isDigits ? Math.min(Number(resolvedCost), Number.MAX_VALUE) : (resolvedCost ?? 1);
    const { rule, shadow } = this;
    if (!isCost(cost)) {
      if (shadow) return undefined;
      throw new BadCost(`The limit ${rule.label} needs a cost, but its value is not a whole number from 0 up`);
    }
    if (this.key === 'ip') {
      const key = clientAddress(request);
      return { rule, cost, shadow, keyArguments: addressArguments(key), limit: this, key };
    }
    const list = this.key === 'global' ? GLOBAL_KEY : requestKeyArguments(resolvedKey, request);
    return { rule, cost, shadow, keyArguments: list, limit: this, key: resolvedKey };
  }
}

module.exports = { BadCost, REQUEST_OPTIONS, RouteLimit };
