package runlist

import (
	"errors"
	"fmt"
	"time"

	"github.com/listruns/listruns/filter"
)

// Maturity is how far clients may rely on a host's run list.
type Maturity struct {
	Status string `json:"status"`          // "stable" (the default), "experimental" or "deprecated"
	Since  string `json:"since"`           // a version; the default is "2.0"
	Until  string `json:"until,omitempty"` // a version or a date; required unless stable
}

func (m Maturity) validate() error {
	_, notDate := time.Parse(time.DateOnly, m.Until)
	switch {
	case m.Status != "stable" && m.Status != "experimental" && m.Status != "deprecated":
		return fmt.Errorf("runlist: Config.Maturity.Status is %q, not stable, experimental or deprecated", m.Status)
	case !isVersion(m.Since):
		return fmt.Errorf("runlist: Config.Maturity.Since is %q, not a version such as 2.0", m.Since)
	case m.Status == "stable" && m.Until != "":
		return errors.New("runlist: Config.Maturity.Until must be empty for a stable list")
	case m.Status != "stable" && !isVersion(m.Until) && notDate != nil:
		return fmt.Errorf("runlist: Config.Maturity.Until is %q, not a version or a date", m.Until)
	}
	return nil
}

// A Capability is the runList record of a host's discovery document,
// /.well-known/openwop.
type Capability struct {
	Maturity
	Witness     string   `json:"witness"`
	MaxPageSize int      `json:"maxPageSize"`
	Filters     []string `json:"filters"`
}

// Capability returns the record that describes what e enforces, or nil if e is
// disabled. Put it in a field tagged `json:"runList,omitempty"`.
func (e *Engine) Capability() *Capability {
	if e.config.Disabled {
		return nil
	}
	c := &Capability{e.config.Maturity, "witnessable-gated", e.config.MaxPageSize, []string{}}
	if e.advertised&filter.ByWorkflow != 0 {
		c.Filters = append(c.Filters, paramWorkflow)
	}
	if e.advertised&filter.ByStatus != 0 {
		c.Filters = append(c.Filters, paramStatus)
	}
	return c
}
