// ES modules import this file too, so both kinds of module share one set of named limits.
'use strict';

const { consumeToken, createLimiter } = require('./lib/limiter');
const { rateLimit, tokenBucketMiddleware } = require('./lib/middleware');
const { configure } = require('./lib/placement');
const { HeadgateStore } = require('./lib/store');

module.exports = { HeadgateStore, configure, consumeToken, createLimiter, rateLimit, tokenBucketMiddleware };
