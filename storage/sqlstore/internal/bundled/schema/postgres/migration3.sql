-- Frozen. Gives the runs the columns that are derived from them. Empty labels say that
-- this is yet to be done. Without defaults, the release before can write no run.
ALTER TABLE listruns_runs
	ADD error text COLLATE "C" NOT NULL DEFAULT '',
	ADD finished_at text COLLATE "C",
	ADD labels text COLLATE "C" NOT NULL DEFAULT '',
	ADD words bytea,
	ADD sizes bytea,
	ADD head_lacks bigint,
	ADD body_lacks bigint,
	ADD head bytea,
	ADD body bytea,
	ADD long_words bytea;
ALTER TABLE listruns_runs ALTER error DROP DEFAULT, ALTER labels DROP DEFAULT;
