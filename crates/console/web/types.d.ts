// What the API returns, as far as the pages use it. openapi.json is the full description.

export interface Verification {
  time: string;
  reader: string;
  antenna: number | null;
  rssi_dbm: number | null;
  epc: string;
  uri: string | null;
  label: string | null;
  verdict: string;
  reason: string;
  two_places?: { place: string; other_place: string; other_reader: string; other_time: string };
  simulated?: true;
  cost?: Cost;
  cost_of?: "run" | "scheme";
}

export interface Cost {
  profile: string;
  full_ms: number;
  extrapolated: boolean;
  terms: Record<string, { ms: number; source: string }>;
}

export interface Status {
  time: string;
  since: string | null;
  alarms: Alarms;
  history_error: string | null;
  counts: Record<string, number>;
  simulated_apart: Record<string, number>;
  readers: Reader[];
}

export interface Alarms {
  count: number;
  newest: string | null;
  tags: Verification[];
}

export interface TagHistory {
  tag: Tag | null;
  events: Verification[];
  more: boolean;
  earlier_alarms: Verification[];
  damaged: boolean;
}

export interface Pass {
  time: string;
  result: "passed" | "failed";
  reason: string;
  shipment: string | null;
  pallet: string | null;
  listed: number;
  counts: Record<string, number>;
  epcs: Record<string, string[]>;
  labels: Record<string, string>;
  simulated?: true;
}

export interface Portal {
  name: string;
  down: string[];
  lamp: "green" | "red" | null;
  current: Pass | null;
  last: Pass | null;
}

export interface Shipment {
  name: string;
  added: string;
  closed: string | null;
  passed: boolean;
  summary: string;
}

type Outcome = "genuine" | "identified" | "counterfeit" | "revoked" | "unproven" | "missing" | "extra";

export interface Report extends Record<Outcome, string[]> {
  shipment: string;
  passed: boolean;
  summary: string;
  problems: { epc: string; outcome: string; label: string | null; pallet: string | null; reason: string }[];
}

export interface AuditEntry {
  time: string;
  actor: string;
  via: string;
  action: string;
  epc?: string;
  detail?: string;
  reason?: string;
}

export interface Reader {
  name: string;
  address: string;
  state: string;
  error: string | null;
  virtual: boolean;
  tls: { version: string; suite: string; key_exchange: string; mutual: boolean; peer_expires: string } | null;
  air: { round_ms: number; waiting: number; overload: string | null };
  counts: Record<string, number>;
}

export interface Tag {
  epc: string;
  scheme: string;
  label: string | null;
  tid: string | null;
  status: string;
}

export interface BadRow {
  row: number;
  column: string | null;
  cause: string;
}

export interface Choices {
  schemes: { name: string; proves: string; private: boolean; summary: string }[];
  engines: { name: string; khz: number | null }[];
  profiles: { name: string; description: string; carriers: string[] }[];
}

export interface Comparison {
  title: string;
  advice: string;
  available_ms: number;
  ranked: {
    scheme: string;
    proves: string;
    fits: boolean;
    expires: boolean;
    most_tags: number;
    cost: Cost;
  }[];
  left_out: string[];
}

export interface Block {
  block: number;
  sector: number | null;
  for_data: boolean;
  hex: string;
  access: string;
}

export interface Apdu {
  command: string;
  meaning: string;
  reply: string;
  outcome: string;
  ms: number;
}
