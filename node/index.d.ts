import type { IncomingMessage, ServerResponse } from 'node:http';

export type Algorithm =
  | 'token_bucket'
  | 'leaky_bucket'
  | 'fixed_window'
  | 'sliding_log'
  | 'sliding_window'
  | 'concurrency';

export type KeyPart = string | number | bigint;

/** Up to 8 parts, which never run together. A part that is an IP address is counted as that client. */
export type Key = KeyPart | readonly KeyPart[];

/** The client's address stands in for a part that is missing or empty. */
export type RequestKey = KeyPart | null | undefined | readonly (KeyPart | null | undefined)[];

export interface RuleOptions {
  /** COUNT/PERIOD: '5/s', '0.5/s', '5/15min', '100/day'. */
  rate?: string;
  /** Default: token_bucket, but fixed_window for a day, week or month with no burst. */
  algorithm?: Algorithm;
  /** token_bucket: its size. Default: the rate's count. */
  burst?: number;
  /** leaky_bucket: how many may wait for their turn. */
  queue?: number;
  /** concurrency: how many may be in flight. */
  max?: number;
  /** Whose calendar a fixed_window of one day, week or month follows. Default: UTC. */
  timezone?: string;
}

export interface BucketOptions {
  /** How many tokens a full bucket holds. */
  capacity: number;
  /** Tokens added each second. A fraction such as 1 / 60 is kept exactly. */
  refillPerSec: number;
}

export interface TableOptions {
  /** Limits with one name share their buckets: in this thread, and through Redis with other apps and gateways. */
  name?: string;
  /** How many bits of an IPv6 address are one client. Default: 56. */
  ipv6Prefix?: number;
  /** The most that its keys may take up. Default: 256 MB. */
  memoryBytes?: number;
  /** How it uses Redis. Default: exact. */
  sync?: 'exact' | 'leased' | 'local';
}

/** A client, cluster or sentinel from ioredis or node-redis. */
export interface RedisClient {
  sendCommand(...values: any[]): unknown;
}

export interface RedisOptions {
  client: RedisClient;
  /** Default: 'headgate:', as in the gateway. */
  prefix?: string;
  /** Default: 100. */
  timeoutMs?: number;
  /** Without Redis: enforce this instance's share (the default), allow everything, or refuse everything. */
  onFailure?: 'local' | 'allow' | 'deny';
  /** Told when Redis goes and comes back. Default: process.emitWarning. */
  onNotice?(sentence: string): void;
}

export interface PlacementOptions {
  redis?: RedisClient | RedisOptions | null;
  /** Count in this process alone, even in a cluster or PM2 worker. */
  perProcess?: boolean;
}

export interface Decision {
  allowed: boolean;
  /** How many requests of cost 1 would pass now. */
  remaining: number;
  /** 0 if allowed; null if it can never pass; otherwise the wait, rounded up. */
  retryAfterSec: number | null;
  retryAfterMs: number | null;
  /** Until the key is as good as new. */
  resetMs: number;
  /** leaky_bucket: how long to wait before going ahead. */
  delayMs: number;
}

/** Whichever of its methods is called first counts. After a refusal they do nothing. */
export interface Reservation extends Decision {
  /** Returns a concurrency slot. Any other charge stands. */
  release(): void;
  /** Gives the charge back, as far as time has not already. */
  refund(): void;
  /** Replaces the cost by the real one, which may put the key in debt. */
  settle(cost: number): void;
}

export interface DecisionEvent extends Decision {
  /** 'shed' means that Redis is away and onFailure is 'deny', or that memory or maxHeld has run out. */
  outcome: 'allowed' | 'limited' | 'shed';
  /** Of the limit that the numbers describe; 'default' if it has none. */
  name: string;
  key: unknown;
  /** The name of a shadow limit that would have refused. */
  shadowRefusal: string | null;
  /** Whether it was decided without Redis. */
  fellBack: boolean;
}

export interface LimiterOptions extends RuleOptions, TableOptions, PlacementOptions {
  onDecision?(event: DecisionEvent): void;
}

type Answer<Value, Shared extends boolean> = Shared extends true ? Promise<Value> : Value;

/** In memory its methods answer at once. With Redis, its own or configure()'s, they give promises. */
export interface Limiter<Shared extends boolean = false, Taken = Decision> {
  /** Spends `cost` (default 1) if the key can afford it. */
  take(key: Key, cost?: number): Answer<Taken, Shared>;
  /** take(), with a way to refund or settle afterwards. */
  reserve(key: Key, cost?: number): Answer<Reservation, Shared>;
  /** Whether `cost` would pass now. Spends nothing. */
  peek(key: Key, cost?: number): Answer<Decision, Shared>;
  /** Forgets what the key has spent. */
  reset(key: Key): Answer<void, Shared>;
  /** Changes the given numbers. Every key keeps what it has spent. */
  setLimit(changes: RuleOptions): void;
}

type Slots = { algorithm: 'concurrency' };
type InRedis = { redis: RedisClient | RedisOptions };
type InMemory = { redis?: null };

export function createLimiter(options: LimiterOptions & Slots & InRedis): Limiter<true, Reservation>;
export function createLimiter(options: LimiterOptions & Slots & InMemory): Limiter<false, Reservation>;
export function createLimiter(options: LimiterOptions & Slots): Limiter<boolean, Reservation>;
export function createLimiter(options: LimiterOptions & InRedis): Limiter<true>;
export function createLimiter(options: LimiterOptions & InMemory): Limiter;
export function createLimiter(options: LimiterOptions): Limiter<boolean>;

export interface ConsumeOptions extends BucketOptions, TableOptions, PlacementOptions {
  key: Key;
  /** Default: 1. */
  cost?: number;
}

/** Calls with one key and one name, or none, share a bucket. */
export function consumeToken(options: ConsumeOptions): Promise<Pick<Decision, 'allowed' | 'remaining' | 'retryAfterSec'>>;

/** What callbacks are given where no framework's own types can be inferred. */
export type AnyRequest = IncomingMessage & { ip?: string; [property: string]: any };
export type AnyResponse = ServerResponse & { [property: string]: any };

type Resolver<Req, Res, Value> = (request: Req, response: Res) => Value | PromiseLike<Value>;

export interface RequestOptions<Req, Res> {
  /** Who is counted. Default: 'ip'. */
  key?: 'ip' | 'global' | Resolver<Req, Res, RequestKey>;
  /** Another name for `key`. */
  keyResolver?: Resolver<Req, Res, RequestKey>;
  /** Default: 1. A function may give a string of digits, or nothing for 1; anything else gets 400. */
  cost?: number | Resolver<Req, Res, number | string | null | undefined>;
  /** Statuses on which the charge is given back, such as ['2xx', 404]. */
  refund?: string | number | readonly (string | number)[];
  /** Count as if enforced, but never refuse, delay or set a header. */
  shadow?: boolean;
  /** Of a refusal. Default: 429. */
  status?: number;
}

export interface GateOptions<Req, Res> extends PlacementOptions {
  skip?: Resolver<Req, Res, unknown>;
  /** Answers a refusal. The status and the headers are already set. */
  handler?(request: Req, response: Res, next: (error?: any) => void, event: DecisionEvent): unknown;
  onDecision?(event: DecisionEvent, request: Req): void;
  /** false leaves out every header but Retry-After. */
  headers?: boolean;
  /** How many requests a leaky_bucket may hold, over all keys. Default: 10,000. */
  maxHeld?: number;
}

export interface LimitOptions<Req = AnyRequest, Res = AnyResponse>
  extends RuleOptions, TableOptions, RequestOptions<Req, Res> {}

export interface RateLimitOptions<Req = AnyRequest, Res = AnyResponse>
  extends LimitOptions<Req, Res>, GateOptions<Req, Res> {
  /** A request is charged to all of these or to none. Options beside them are their defaults. */
  limits?: readonly LimitOptions<Req, Res>[] | Record<string, LimitOptions<Req, Res>>;
}

export interface TokenBucketOptions<Req = AnyRequest, Res = AnyResponse>
  extends BucketOptions, TableOptions, RequestOptions<Req, Res>, GateOptions<Req, Res> {}

export interface Middleware<Req = AnyRequest, Res = AnyResponse, Changes = RuleOptions> {
  (request: Req, response: Res, next: (error?: any) => void): void;
  /** Changes the given numbers. Every key keeps what it has spent. */
  setLimit(changes: Changes): void;
  /** The same for one of several limits, by its name or index. */
  setLimit(limit: string | number, changes: Changes): void;
}

export function rateLimit<Req = AnyRequest, Res = AnyResponse>(
  options: RateLimitOptions<Req, Res>,
): Middleware<Accepted<Req, object>, Accepted<Res, ServerResponse>>;

export function tokenBucketMiddleware<Req = AnyRequest, Res = AnyResponse>(
  options: TokenBucketOptions<Req, Res>,
): Middleware<Accepted<Req, object>, Accepted<Res, ServerResponse>, Partial<BucketOptions>>;

/** Unless a callback names its own type, a middleware takes any framework's. */
type Accepted<Type, Any> = string extends keyof Type ? Any : Type;

export interface HitCount {
  totalHits: number;
  resetTime: Date;
}

/** A store for express-rate-limit. */
export class HeadgateStore {
  constructor(options?: Pick<TableOptions, 'name' | 'memoryBytes'> & PlacementOptions);
  readonly prefix: string;
  readonly localKeys: boolean;
  init(options: { windowMs: number }): void;
  increment(key: string): Promise<HitCount>;
  get(key: string): Promise<HitCount | undefined>;
  decrement(key: string): Promise<void>;
  resetKey(key: string): Promise<void>;
}

/** Sets the defaults of every limiter, made already or later. `redis: null` goes back to memory. */
export function configure(options: PlacementOptions): void;

export {};
