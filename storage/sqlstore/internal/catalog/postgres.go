package catalog

import (
	"context"
	"database/sql"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
)

const (
	postgresColumns = `SELECT CASE WHEN t.typtype = 'e' THEN 'enum' ELSE t.typname::text END,
			t.typtype = 'e' AND t.oid <> d.oid, a.attname::text, format_type(t.oid, -1), NOT (a.attnotnull OR d.typnotnull), coalesce(l.collname::text, ''),
			l.collisdeterministic IS FALSE OR t.typname = 'citext', coalesce(nullif(a.atttypmod, -1), nullif(d.typtypmod, -1), 6),
			coalesce((SELECT pg_get_expr(adbin, adrelid) FROM pg_catalog.pg_attrdef WHERE adrelid = a.attrelid AND adnum = a.attnum), ''),
			(SELECT coalesce(json_agg(enumlabel ORDER BY enumsortorder), 'null')::text FROM pg_catalog.pg_enum WHERE enumtypid = t.oid)
		FROM pg_catalog.pg_attribute a
		JOIN pg_catalog.pg_type d ON d.oid = a.atttypid
		JOIN pg_catalog.pg_type t ON t.oid = coalesce(nullif(d.typbasetype, 0), d.oid)
		LEFT JOIN pg_catalog.pg_collation l ON l.oid = a.attcollation
		WHERE a.attrelid = to_regclass($1::text) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`

	// In indoption, bit 0 is DESC and bit 1 is NULLS FIRST; ORDER BY has both or neither.
	// A unique index does not cover the tables that inherit from its own.
	postgresIndexes = `SELECT c.relname::text, i.indisvalid, i.indisunique AND NOT (t.relkind = 'r' AND t.relhassubclass),
			coalesce(pg_get_expr(i.indpred, i.indrelid), ''),
			CASE WHEN m.amname = 'btree' AND o.opcdefault AND i.indoption[k] IN (0, 3) THEN coalesce(a.attname::text, '') ELSE '' END,
			coalesce(l.collname::text, ''), i.indoption[k] & 1 = 1, pg_get_indexdef(i.indexrelid, k + 1, false)
		FROM pg_catalog.pg_index i
		JOIN pg_catalog.pg_class t ON t.oid = i.indrelid
		JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
		JOIN pg_catalog.pg_am m ON m.oid = c.relam
		CROSS JOIN generate_series(0, i.indnkeyatts - 1) AS k
		JOIN pg_catalog.pg_opclass o ON o.oid = i.indclass[k]
		LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[k]
		LEFT JOIN pg_catalog.pg_collation l ON l.oid = i.indcollation[k]
		WHERE i.indrelid = to_regclass($1::text) ORDER BY c.relname, k`

	postgresPartitions = `SELECT n.nspname::text, c.relname::text FROM pg_partition_tree(to_regclass($1::text)) p
		JOIN pg_catalog.pg_class c ON c.oid = p.relid JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		WHERE p.isleaf ORDER BY 1, 2`

	postgresRowSecurity = `SELECT relrowsecurity::int + row_security_active(oid)::int FROM pg_catalog.pg_class WHERE oid = to_regclass($1::text)`

	postgresOffsets = "SELECT extract(timezone FROM now())::int, extract(timezone FROM now() + interval '6 months')::int"
)

var postgresClock = regexp.MustCompile(`(?i)now\(|current_timestamp|localtimestamp|_timestamp\(`)

func readPostgres(ctx context.Context, in fetch.Querier, t *Table) (err error) {
	name := t.Qualify(t.Name)
	t.Online, t.Inverted = "CONCURRENTLY ", map[string]string{}
	if t.Columns, err = fetch.All(ctx, in, t.scanPostgresColumn, postgresColumns, name); err != nil {
		return err
	}
	if t.Indexes, err = readIndexes(ctx, in, postgresIndexes, name); err != nil {
		return err
	}
	t.Partitions, err = fetch.All(ctx, in, func(rows *sql.Rows, p **Table) error {
		*p = &Table{Dialect: t.Dialect}
		return rows.Scan(&(*p).Schema, &(*p).Name)
	}, postgresPartitions, name)
	if err != nil {
		return err
	}
	for _, p := range t.Partitions {
		if p.Indexes, err = readIndexes(ctx, in, postgresIndexes, p.Qualify(p.Name)); err != nil {
			return err
		}
	}
	_, err = fetch.All(ctx, in, func(rows *sql.Rows, _ *struct{}) error { return rows.Scan(&t.RowSecurity) }, postgresRowSecurity, name)
	if err != nil {
		return err
	}
	t.Offset, err = readOffset(ctx, in, postgresOffsets)
	return err
}

func (t *Table) scanPostgresColumn(rows *sql.Rows, c *dialect.Column) error {
	var typeName string
	var read dialect.Column
	var labels []byte
	err := rows.Scan(&typeName, &read.NeedsCast, &read.Name, &read.Cast, &read.Nullable, &read.Collation, &read.IgnoresCase, &read.Decimals, &read.Default, &labels)
	if err != nil {
		return err
	}
	*c = t.Dialect.Describe("", typeName)
	c.Name, c.Cast, c.Nullable, c.Decimals, c.Default = read.Name, read.Cast, read.Nullable, read.Decimals, read.Default
	c.Collation, c.IgnoresCase, c.NeedsCast = read.Collation, read.IgnoresCase, read.NeedsCast
	if c.Kind == dialect.Text {
		c.Exact, c.Bytewise = !c.IgnoresCase, isBytewise(c.Collation)
	}
	if c.Type == "jsonb" || c.Type == "_text" || c.Type == "_varchar" {
		t.Inverted[c.Name] = "USING gin (" + t.Quote(c.Name) + ")"
	}
	if postgresClock.MatchString(c.Default) && !strings.Contains(strings.ToLower(c.Default), "zone") {
		t.LocalDefault = append(t.LocalDefault, c.Name)
	}
	return json.Unmarshal(labels, &c.Labels)
}
