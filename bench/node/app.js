// Usage: node app.js CONTENDER admitted|refused PORT
// An Express app with one limiter keyed by X-Api-Key, or with none.
'use strict';

const express = require('express');
const { rateLimit } = require('express-rate-limit');
const { tokenBucketMiddleware } = require('headgate');

const [contender, outcome, port] = process.argv.slice(2);
const limit = outcome === 'refused' ? 1 : 100_000;

/** @param {express.Request} request */
const keyOf = (request) => String(request.headers['x-api-key']);

const app = express();
if (contender === 'headgate') {
  app.use(tokenBucketMiddleware({ capacity: limit, refillPerSec: 1 / 3600, keyResolver: keyOf }));
} else if (contender === 'express-rate-limit') {
  // The same five headers as headgate's, and a refusal as cheap.
  const body = '{"message":"Too many requests"}';
  app.use(
    rateLimit({
      windowMs: 3600_000,
      limit,
      keyGenerator: keyOf,
      standardHeaders: 'draft-8',
      identifier: 'default',
      validate: false,
      handler: (_, response) => refuse(response, body),
    }),
  );
} else if (outcome === 'refused') {
  app.use((_, response) => refuse(response, '{"message":"Too many requests"}'));
}
app.get('/', (_, response) => void response.send('Hello, world\n'));
app.listen(Number(port), '127.0.0.1');

/** @param {express.Response} response @param {string} body */
function refuse(response, body) {
  response.statusCode = 429;
  response.setHeader('Content-Type', 'application/json');
  response.end(body);
}
