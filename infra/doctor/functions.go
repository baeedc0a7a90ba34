package doctor

import (
	"context"
	"time"

	"binrelay/infra/remote"
	"binrelay/shared/change"
	"binrelay/shared/checkup"
	"binrelay/shared/config"
)

const (
	checkRoute = "functions.route"
	checkDDL   = "functions.ddl"
)

// checkFunctions asks the route handler for its mark, and the ddl handler for no topic. Neither disturbs a relay.
func (r *report) checkFunctions(ctx context.Context, pipeline config.Pipeline, timeout time.Duration) {
	ask := func(check, setting string, call func(context.Context) error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		if err := call(ctx); err != nil {
			r.Add(check, checkup.Problem, err.Error(), "check "+setting+" and functions.token, and see the handler's log")
		}
		r.Pass(check, "the handler answers")
	}
	if pipeline.Functions.RouteURL != "" {
		ask(checkRoute, "functions.route_url", func(ctx context.Context) error {
			router, err := remote.NewRoute(pipeline)
			if err == nil {
				defer router.Close()
				_, err = router.Peek(ctx)
			}
			return err
		})
	}
	if pipeline.Functions.DDLURL != "" {
		ask(checkDDL, "functions.ddl_url", func(ctx context.Context) error {
			provisioner, err := remote.NewDDL(pipeline)
			if err == nil {
				defer provisioner.Close()
				_, err = provisioner.Provision(ctx, change.Order{})
			}
			return err
		})
	}
}
