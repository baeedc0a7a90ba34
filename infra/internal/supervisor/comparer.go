package supervisor

import (
	"context"
	"errors"
	"strings"

	"binrelay/jobs/audit"
	"binrelay/jobs/relay"
	"binrelay/jobs/relay/reposition"
	"binrelay/jobs/relay/schema/plain"
	"binrelay/jobs/verify"
	"binrelay/shared/config"
	"binrelay/shared/rules"
)

// NewVerifier makes no request. The caller must Close the verifier.
func NewVerifier(settings config.Pipeline, options verify.Options) (*verify.Verifier, error) {
	options.Bridge = reposition.Bridge(settings)
	return verify.New(settings, options, relay.Inspector{Pipeline: settings}, plain.Read)
}

// Comparer runs verify for the auditor, at audit.verify_rate.
func Comparer(settings config.Pipeline) audit.Comparer {
	return func(ctx context.Context, topics rules.Patterns, repair bool) (found []audit.Comparison, err error) {
		verifier, err := NewVerifier(settings, verify.Options{
			Topics: topics, Repair: repair, Rate: settings.Audit.VerifyRate, Wait: verify.DefaultWait, Memory: verify.DefaultMemory,
		})
		if err != nil {
			return nil, err
		}
		defer verifier.Close()
		err = verifier.Run(ctx, func(r verify.Report) {
			found = append(found, audit.Comparison{
				Topic: r.Topic, Detail: strings.Join(append([]string{r.String() + ": " + r.Summary()}, r.Notes...), "; "),
				Equal: r.Verdict == verify.Equal, Differs: r.Verdict == verify.Differs, Resent: r.Repaired != nil,
			})
		})
		if errors.Is(err, verify.ErrNoTable) {
			return nil, nil
		}
		return found, err
	}
}
