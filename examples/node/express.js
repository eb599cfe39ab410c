// Each client may send 20 requests at once, and 5 a second after that.
const express = require('express');
const { tokenBucketMiddleware } = require('headgate');

const app = express();
app.use(tokenBucketMiddleware({ capacity: 20, refillPerSec: 5, keyResolver: (req) => req.ip }));
app.get('/', (req, res) => res.send('Hello\n'));

const server = app.listen(Number(process.env.PORT ?? 3000), '127.0.0.1', () => {
  console.log(`listening on ${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`);
});
