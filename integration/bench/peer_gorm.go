package main

import (
	"net/http"
	"strconv"

	gormcursor "github.com/pilagod/gorm-cursor-paginator/v2/cursor"
	"github.com/pilagod/gorm-cursor-paginator/v2/paginator"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"
)

const gormName = "gorm"

func (snapshotRow) TableName() string { return snapshotTable.name }
func (typedRow) TableName() string    { return typedTable.name }

// openGorm returns gorm with statements prepared, logging off, and only the columns that it needs.
func openGorm(d *database) (*gorm.DB, error) {
	// gorm's SQLite dialect links another driver. SQLite takes the queries of
	// the PostgreSQL dialect too, so both go through the driver that listruns uses.
	db, err := gorm.Open(postgres.New(postgres.Config{Conn: d.DB}), &gorm.Config{PrepareStmt: true, QueryFields: true, Logger: logger.Discard})
	if err != nil {
		return nil, err
	}
	// The SQLite dialect writes the limit in; a bound one costs both databases
	// a new plan for each query.
	db.ClauseBuilders["LIMIT"] = func(c clause.Clause, b clause.Builder) {
		_, _ = b.WriteString("LIMIT " + strconv.Itoa(*c.Expression.(clause.Limit).Limit)) // a strings.Builder cannot fail
	}
	return db, nil
}

// gormPages is gorm with gorm-cursor-paginator and its tuple comparison.
func gormPages[Row, Run any](d *database, convert func(*Row) Run) (contender, error) {
	db, err := openGorm(d)
	return contender{
		name: gormName,
		cursor: func(l *list, k int) (string, error) {
			return gormcursor.NewEncoder([]gormcursor.EncoderField{{Key: "CreatedAt"}, {Key: "ID"}}).
				Encode(snapshotRow{ID: l.entries[k].id, CreatedAt: l.entries[k].nanos})
		},
		handler: handle(func(r *http.Request, q query) (any, error) {
			statement := db.WithContext(r.Context()).Where("tenant = ?", q.tenant)
			if q.workflows != "" {
				statement = statement.Where("workflow_id = ?", q.workflows)
			}
			if q.statuses != "" {
				statement = statement.Where("status = ?", q.statuses)
			}
			rows := make([]Row, 0, q.limit+1)
			result, next, err := paginator.New(&paginator.Config{
				Keys: []string{"CreatedAt", "ID"}, Order: paginator.DESC, Limit: q.limit, After: q.cursor, AllowTupleCmp: paginator.TRUE,
			}).Paginate(statement, &rows)
			if err != nil {
				return nil, err
			}
			page := response[Run]{Runs: make([]Run, len(rows))}
			for i := range rows {
				page.Runs[i] = convert(&rows[i])
			}
			if next.After != nil {
				page.NextCursor = *next.After
			}
			return page, result.Error
		}),
	}, err
}
