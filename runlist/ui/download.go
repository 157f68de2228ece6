package ui

import (
	"io"
	"net/http"

	"github.com/listruns/listruns/internal/runfile"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// incomplete ends a download that failed. It is neither a row nor JSON.
const incomplete = "\nINCOMPLETE: this download failed and runs are missing. Download it again.\n"

// download streams every run of the view.
func (v *visit) download(format string) error {
	req := v.view.list
	req.Terms, req.Limit = v.view.filterTerms(), 0
	v.lease.Download = true
	out := newStream(v.w)
	defer out.end()
	out.fileName = "runs-" + v.view.clock.now.Format("2006-01-02-1504") + "." + format
	var file runfile.Writer
	switch format {
	case "csv":
		// Without the byte order mark, Excel does not read UTF-8.
		out.contentType, out.preamble = "text/csv; charset=utf-8", "\ufeff"
		req.Drop, file = storage.AllMembers&^runfile.CSVMembers, runfile.NewCSV(out)
	case "jsonl":
		out.contentType, file = "application/jsonl", runfile.NewJSONLines(out)
	default:
		return mistake("download", format, "csv or jsonl")
	}
	if v.r.Method == http.MethodHead {
		out.begin()
		return nil
	}
	done, err := v.streams.admit(v.caller.Tenant)
	if err != nil {
		return err
	}
	defer done()
	if err := v.writeAll(file, req); err != nil && !out.begun {
		return err
	} else if err != nil {
		// Browsers report a broken connection as a failed download. A proxy may hide
		// that from them, so the file says it too.
		if file.Flush() == nil {
			v.log(err)
			_, _ = io.WriteString(out, incomplete)
			out.flush()
		}
		panic(http.ErrAbortHandler)
	}
	out.begin() // there may have been no runs
	return nil
}

func (v *visit) writeAll(file runfile.Writer, req runlist.Request) error {
	for run, err := range v.engine.All(v.ctx, req) {
		if err != nil {
			return err
		}
		if err := file.Write(&run); err != nil {
			return err
		}
	}
	return file.Flush()
}
