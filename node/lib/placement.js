// Where a limiter counts: in its own Redis, in the one that configure() set, or in memory.
'use strict';

const cluster = /** @type {import('node:cluster').Cluster} */ (/** @type {unknown} */ (require('node:cluster')));
const { memory } = require('./claim');
const { aBoolean, aFunction, isObject, kind, oneOf, readOptions, text, whole } = require('./options');
const { ON_FAILURES, RedisOffice } = require('./redis');
const { isRedisClient } = require('./redis-client');

const PLACEMENT_OPTIONS = {
  redis: kind(
    'an ioredis or node-redis client, or {client, prefix, timeoutMs, onFailure, onNotice}',
    (value) => value === null || isRedisClient(value) || (isObject(value) && 'client' in value),
  ),
  perProcess: aBoolean,
};

const REDIS_OPTIONS = {
  client: kind('an ioredis or node-redis client', isRedisClient),
  prefix: kind(text('headgate:').expected, (value) => typeof value === 'string' && !value.includes('\0')),
  timeoutMs: whole(1, 3_600_000),
  onFailure: oneOf(ON_FAILURES),
  onNotice: aFunction,
};

/** Limiters with the same client and options count as one instance, and share its round trips. */
const offices = /** @type {WeakMap<object, {options: Record<string, any>, office: RedisOffice}[]>} */ (new WeakMap());

const defaults = { office: memory, perProcess: false };

/** @param {string} where @param {unknown} redis */
function officeFor(where, redis) {
  const given = isRedisClient(redis) ? { client: redis } : redis;
  const options = readOptions(`${where}: redis`, given, REDIS_OPTIONS, ['client']);
  const known = offices.get(options.client) ?? [];
  const names = Object.keys(REDIS_OPTIONS);
  let entry = known.find((each) => names.every((name) => each.options[name] === options[name]));
  if (!entry) {
    entry = { options, office: new RedisOffice(where, options) };
    offices.set(options.client, [...known, entry]);
  }
  return entry.office;
}

/** @type {import('../index').configure} */
function configure(options) {
  const { redis, perProcess = defaults.perProcess } = readOptions('configure', options, PLACEMENT_OPTIONS);
  if (redis !== undefined) defaults.office = redis === null ? memory : officeFor('configure', redis);
  defaults.perProcess = perProcess;
}

/**
 * The result's `office` follows configure(), even a later call, since imports run before the
 * module that makes it.
 * @param {string} where
 * @param {Record<string, any>} options
 * @returns {{office: import('./claim').Office}}
 */
function place(where, { redis, perProcess }) {
  if (redis) return { office: officeFor(where, redis) };
  if (perProcess) return { office: memory };
  const isWorker = cluster.isWorker || process.env.pm_id !== undefined || process.env.NODE_APP_INSTANCE !== undefined;
  if (isWorker && !defaults.perProcess && (redis === null || defaults.office === memory)) {
    throw new Error(
      `${where}: this is a cluster or PM2 worker, and each worker would admit the whole limit. Give redis ` +
        '(or call configure({redis}) first) to share it, or perProcess: true to count in each worker alone',
    );
  }
  return redis === null ? { office: memory } : defaults;
}

module.exports = { PLACEMENT_OPTIONS, configure, place };
