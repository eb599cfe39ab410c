// Counts decisions for Prometheus, and halves every bucket while the event loop is busy.
import { performance } from 'node:perf_hooks';
import express from 'express';
import { tokenBucketMiddleware } from 'headgate';
import { Counter, register } from 'prom-client';

const decisions = new Counter({
  name: 'rate_limit_decisions_total',
  help: 'Requests, by limit and outcome',
  labelNames: ['limit', 'outcome'],
});

const normal = { capacity: 10, refillPerSec: 10 / 3600 };
const strained = { capacity: 5, refillPerSec: 5 / 3600 };
const limit = tokenBucketMiddleware({
  ...normal,
  name: 'api',
  onDecision: ({ name, outcome }) => decisions.inc({ limit: name, outcome }),
});

let lastUse = performance.eventLoopUtilization();
setInterval(() => {
  limit.setLimit(performance.eventLoopUtilization(lastUse).utilization > 0.9 ? strained : normal);
  lastUse = performance.eventLoopUtilization();
}, 5000).unref();

const app = express();
app.get('/metrics', async (req, res) => res.type(register.contentType).send(await register.metrics()));
app.get('/', limit, (req, res) => res.send('Hello\n'));

const server = app.listen(Number(process.env.PORT ?? 3000), '127.0.0.1', () => {
  console.log(`listening on ${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`);
});
