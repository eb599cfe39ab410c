// The admin API's answers, as far as the dashboard reads them.

export interface Flows {
  allowed: number;
  limited: number;
  shed: number;
  denied: number;
  unauthorized: number;
  upstreamOk: number;
  upstreamErrors: number;
}

export interface Timing {
  meanUs: number;
  p50Us: number;
  p99Us: number;
}

export interface Stretch extends Flows {
  atMs: number;
  lengthMs: number;
  held: Timing | null;
  upstream: Timing | null;
  own: Timing | null;
}

export interface Timeline {
  stepMs: number;
  whole: Stretch;
  steps: Stretch[];
  changes: { atMs: number; before: Stretch | null; after: Stretch | null }[];
  correlation: number | null;
}

export interface Client {
  kind: 'key' | 'user' | 'api_key' | 'tenant' | 'ip';
  name: string;
  limit: string;
  refused?: number;
  early?: number;
}

export type TopKind = 'keys' | 'users' | 'apiKeys' | 'tenants' | 'addresses';

export type Health = Record<
  string,
  { value: number; upstream?: string; limit?: string; state?: string; file?: string }[] | undefined
>;

export interface Stats {
  instance: { host: string | null; version: string; startedAtMs: number; nowMs: number };
  routes: (Flows & { name: string })[];
  limits: { name: string; allowed: number; refused: number; wouldRefuse: number; shadow: boolean }[];
  top: Record<TopKind | 'impatient', Client[]> & { sinceMs: number };
  timeline: Timeline;
  heat: { atMs: number; requests: number; dry: number }[];
  retries: { early: number; punctualAllowed: number; punctualRefused: number };
  health: Health;
}

export interface Order {
  id: string;
  subject: string;
  reason?: string;
  expiresAtMs: number | null;
}

export interface KeyReport {
  limit: string;
  key: string;
  keyParts: string[];
  algorithm?: string;
  rate?: string;
  capacity?: number;
  remaining?: number | null;
  retryAfterSec?: number | null;
  shadow?: boolean;
  exempt?: boolean;
  unlimited?: boolean;
  unavailable?: boolean;
  override?: Order;
}

export interface Why {
  user?: string;
  tenant?: string;
  api_key?: string;
  plan?: string;
  ip?: string;
  bans: Order[];
  deniedOn: string[];
  refusals: { limit: string; count: number; lastAtMs: number }[];
  limits: KeyReport[];
}
