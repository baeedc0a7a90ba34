package supervisor

import (
	"binrelay/functions/ddl"
	"binrelay/functions/route"
	"binrelay/infra/remote"
	"binrelay/shared/config"
	"binrelay/shared/leader"
)

// Router is the route handler, in this process or behind functions.route_url.
type Router interface {
	leader.Router
	Close()
}

// provisioner is the ddl handler, in this process or behind functions.ddl_url.
type provisioner interface {
	leader.Provisioner
	Close()
}

// NewRouter makes no request. The caller must Close the router.
func NewRouter(settings config.Pipeline) (Router, error) {
	if settings.Functions.RouteURL != "" {
		return remote.NewRoute(settings)
	}
	return route.New(settings)
}

func newProvisioner(settings config.Pipeline) (provisioner, error) {
	if settings.Functions.DDLURL != "" {
		return remote.NewDDL(settings)
	}
	return ddl.New(settings)
}
