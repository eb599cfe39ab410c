// rateLimit and tokenBucketMiddleware: from their options to a (request, response, next) function.
'use strict';

const { Gate } = require('./gate');
const { aBoolean, aFunction, isObject, kind, readOptions, show, whole } = require('./options');
const { PLACEMENT_OPTIONS, place } = require('./placement');
const { REQUEST_OPTIONS, RouteLimit } = require('./route-limit');
const { BUCKET_OPTIONS, RULE_OPTIONS, TABLE_OPTIONS } = require('./rule');

const LIMITS_MAX = 32;

const GATE_OPTIONS = {
  skip: aFunction,
  handler: aFunction,
  onDecision: aFunction,
  headers: aBoolean,
  maxHeld: whole(0),
  ...PLACEMENT_OPTIONS,
};
const LIMIT_OPTIONS = { ...RULE_OPTIONS, ...TABLE_OPTIONS, ...REQUEST_OPTIONS };
const RATE_LIMIT_OPTIONS = {
  ...LIMIT_OPTIONS,
  limits: kind(
    `an array of 1 to ${LIMITS_MAX} limits, or an object of them by name`,
    (value) => isObject(value) && whole(1, LIMITS_MAX).accepts(Object.keys(value).length),
  ),
  ...GATE_OPTIONS,
};
const TOKEN_BUCKET_OPTIONS = { ...BUCKET_OPTIONS, ...TABLE_OPTIONS, ...REQUEST_OPTIONS, ...GATE_OPTIONS };

let hasSeenProxy = false;

/** Both of these settings make req.ip the wrong key, and neither shows until it is abused. */
function checkProxySetting(/** @type {any} */ request) {
  hasSeenProxy = true;
  const trust = request.app?.get?.('trust proxy');
  if (typeof trust !== 'boolean') return;
  const effect = trust ? 'any client can choose its own req.ip' : "req.ip is the proxy's address for every client";
  process.emitWarning(
    `headgate: a request has X-Forwarded-For and Express's 'trust proxy' is ${trust}, so ${effect}. ` +
      'Behind proxies, set it to their addresses or their number',
    'HeadgateWarning',
  );
}

/** @param {RouteLimit[]} limits @param {unknown} name */
function findLimit(limits, name) {
  if (name === undefined && limits.length === 1) return limits[0];
  const found = typeof name === 'number' ? limits[name] : limits.find(({ rule }) => rule.settings.name === name);
  if (found && name !== undefined) return found;
  throw new RangeError(`setLimit: give the name or the index of one of its limits first, not ${show(name)}`);
}

/**
 * @param {RouteLimit[]} limits
 * @param {Gate} gate
 * @param {Record<string, import('./options').Kind>} changeable
 */
function middlewareFor(limits, gate, changeable) {
  /** @param {any} request @param {import('./response').Response} response @param {import('./gate').Next} next */
  function headgate(request, response, next) {
    if (!hasSeenProxy && request.headers?.['x-forwarded-for'] !== undefined) checkProxySetting(request);
    return gate.handle(request, response, next);
  }
  /** @param {unknown[]} values */
  headgate.setLimit = (...values) => {
    const [name, changes] = values.length > 1 ? values : [undefined, values[0]];
    const limit = findLimit(limits, name);
    limit.rule = limit.rule.changed(readOptions('setLimit', changes, changeable));
  };
  return headgate;
}

/** Options beside `limits` are the defaults of each. @param {Record<string, any>} options */
function readLimits({ limits, key, keyResolver, ...shared }) {
  const misplaced = [...Object.keys(RULE_OPTIONS), 'name'].find((name) => name in shared);
  if (misplaced) throw new TypeError(`rateLimit: ${misplaced} belongs inside each of limits, not beside them`);
  return Object.entries(limits).map(([index, given]) => {
    const where = `rateLimit: limits[${index}]`;
    const own = readOptions(where, given, LIMIT_OPTIONS);
    const name = Array.isArray(limits) ? undefined : index;
    const sharedKey = own.key || own.keyResolver ? {} : { key, keyResolver };
    return new RouteLimit(where, { ...shared, ...sharedKey, name, ...own });
  });
}

/** @param {unknown} given */
function rateLimit(given) {
  const options = readOptions('rateLimit', given, RATE_LIMIT_OPTIONS);
  const placement = place('rateLimit', options);
  const limits = options.limits ? readLimits(options) : [new RouteLimit('rateLimit', options)];
  if (limits.filter(({ rule, shadow }) => rule.algorithm === 'leaky_bucket' && !shadow).length > 1) {
    throw new RangeError('rateLimit: limits may have one leaky_bucket at most, since a request has one turn');
  }
  return middlewareFor(limits, new Gate(limits, placement, options), RULE_OPTIONS);
}

/** @param {unknown} given */
function tokenBucketMiddleware(given) {
  const where = 'tokenBucketMiddleware';
  const options = readOptions(where, given, TOKEN_BUCKET_OPTIONS, ['capacity', 'refillPerSec']);
  const placement = place(where, options);
  const limits = [new RouteLimit(where, options)];
  return middlewareFor(limits, new Gate(limits, placement, options), BUCKET_OPTIONS);
}

module.exports = { rateLimit, tokenBucketMiddleware };
