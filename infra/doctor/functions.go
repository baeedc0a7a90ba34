package doctor

import (
	"context"
	"time"

	"binrelay/infra/remote"
	"binrelay/shared/config"
)

const checkRoute = "functions.route"

// checkFunctions asks a deployed route handler for its mark, which fences nobody.
func (r *report) checkFunctions(ctx context.Context, pipeline config.Pipeline, timeout time.Duration) {
	if pipeline.Functions.RouteURL == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	router, err := remote.NewRoute(pipeline)
	if err == nil {
		defer router.Close()
		_, err = router.Peek(ctx)
	}
	if err != nil {
		r.add(checkRoute, Problem, err.Error(), "check functions.route_url and functions.token, and see the handler's log")
	}
	r.pass(checkRoute, "the handler answers")
}
