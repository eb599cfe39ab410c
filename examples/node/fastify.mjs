// The middleware as a Fastify hook. Given Fastify's own request, it follows trustProxy.
import Fastify from 'fastify';
import { rateLimit } from 'headgate';

const app = Fastify({ trustProxy: '127.0.0.1' });

const limit = rateLimit({ rate: '3/h' });
app.addHook('onRequest', (request, reply, done) => void limit(request, reply.raw, done));
app.get('/', async () => ({ hello: 'world' }));

const url = await app.listen({ port: Number(process.env.PORT ?? 3000), host: '127.0.0.1' });
console.log(`listening on ${new URL(url).port}`);
