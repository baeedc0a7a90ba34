package doctor

import (
	"context"
	"fmt"
	"time"

	"binrelay/jobs/relay/source"
	"binrelay/shared/checkup"
)

// leastRetention is the shortest stop that a pipeline should survive.
const leastRetention = 24 * time.Hour

// retentionRemedies say how to keep a week, by the setting that purges the binlog.
var retentionRemedies = map[string]string{
	"binlog_expire_logs_seconds": "raise binlog_expire_logs_seconds to 604800, which is a week",
	"expire_logs_days":           "raise expire_logs_days to 7, which is a week",
	source.AmazonRetention:       "run CALL mysql.rds_set_configuration('binlog retention hours', 168), which is a week",
}

// checkRetention dumps the head of the oldest file, so it also makes the relay's request for the binlog.
func (s *server) checkRetention(ctx context.Context) {
	if s.variables["log_bin"] != "ON" {
		s.Skip(checkRetention, "there is no binlog")
		return
	}
	retention, err := source.RetentionAt(ctx, s.pipeline.MySQL, s.Address)
	oldest := fmt.Sprintf("the oldest binlog file is %s old", formatAge(retention.Oldest))
	switch {
	case retention.Setting != "" && retention.Kept < leastRetention:
		detail := fmt.Sprintf("the binlog is kept for only %s, and a relay that stops for longer loses changes", retention.Kept)
		if err == nil {
			detail += " (" + oldest + ")"
		}
		s.Add(checkRetention, checkup.Problem, detail, retentionRemedies[retention.Setting])
	case err != nil && s.Failed(checkGrants):
		s.Skip(checkRetention, "it needs the missing grants")
	case err != nil:
		s.Fail(checkRetention, err)
	case retention.Purged && retention.Oldest < leastRetention:
		s.Add(checkRetention, checkup.Warning, oldest+", and earlier ones were purged, so a relay that stops for longer may lose changes",
			"unless the server is new, find what purges the binlog, such as a policy in the service's console or a script, and keep a week")
	case retention.Console:
		s.Pass(checkRetention, "%s; the service purges by a policy in its console, which the server does not show", oldest)
	case retention.Setting == "":
		s.Pass(checkRetention, "no setting of the server purges the binlog by age, and %s", oldest)
	default:
		s.Pass(checkRetention, "the binlog is kept for %s, and %s", formatAge(retention.Kept), oldest)
	}
}

func formatAge(age time.Duration) string {
	if age < leastRetention {
		return age.String()
	}
	return fmt.Sprintf("%.4g days", age.Hours()/24)
}
