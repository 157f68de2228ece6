CREATE TABLE IF NOT EXISTS jobs (
  id          INTEGER PRIMARY KEY,
  org         TEXT NOT NULL,
  name        TEXT NOT NULL,
  state       TEXT NOT NULL,
  branch      TEXT,
  error       TEXT,
  created_at  INTEGER NOT NULL,
  finished_at INTEGER
);
CREATE INDEX IF NOT EXISTS jobs_org_list ON jobs (org, created_at);

INSERT OR IGNORE INTO jobs VALUES
  (1, 'acme',   'Daily report', 'ok',     'main', NULL,        unixepoch() - 9000, unixepoch() - 8700),
  (2, 'acme',   'Deploy',       'error',  'main', 'disk full', unixepoch() - 3600, unixepoch() - 3550),
  (3, 'acme',   'Deploy',       'active', 'fix',  NULL,        unixepoch(),        NULL),
  (4, 'globex', 'Deploy',       'error',  'main', 'not yours', unixepoch(),        unixepoch());
