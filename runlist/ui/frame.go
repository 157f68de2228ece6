package ui

import (
	"cmp"

	"github.com/listruns/listruns/internal/names"
)

// A frame is what surrounds every screen.
type frame struct {
	*Config
	Version string
	Heading string // for the browser's tab
	Tenant  string // its name; empty if the viewer is unknown
	Viewer  string // see [visit.viewer]
	Home    string
	Live    bool // the script keeps the screen current
	Early   bool // the rest of the document comes late, and the script does not wait for it
}

func (v *visit) frame(heading string, live bool) frame {
	home := v.view.cleared()
	if v.r.URL.Query().Has("run") {
		home = v.view // the list that the viewer came from
	}
	return frame{
		Config: &v.config, Version: v.site.version, Heading: heading, Tenant: v.tenantName(), Viewer: v.viewer(),
		Home: home.address(), Live: live,
	}
}

func (v *visit) tenantName() string {
	name := names.Tenant(string(v.caller.Tenant))
	if v.config.TenantName == nil || v.caller.Tenant == "" {
		return name
	}
	return cmp.Or(v.config.TenantName(v.caller), name)
}
