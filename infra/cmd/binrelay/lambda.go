package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"binrelay/infra/host"
	"binrelay/infra/lambda"
)

func lambdaCommand(without partLoader) *cobra.Command {
	const audit = "audit"
	return &cobra.Command{
		Use:       "lambda route|ddl|audit",
		Short:     "Run as an AWS Lambda function; the bootstrap of each zip calls this",
		Example:   "  binrelay lambda route",
		ValidArgs: []string{string(host.Route), string(host.DDL), audit},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if os.Getenv("AWS_LAMBDA_RUNTIME_API") == "" {
				return errors.New("AWS_LAMBDA_RUNTIME_API is not set, so this is not Lambda; use binrelay serve or binrelay audit")
			}
			functions := []host.Function{host.Function(args[0])}
			var unused []string
			if args[0] != audit {
				unused = host.Unused(functions)
			}
			settings, err := without(unused)()
			if err != nil {
				return err
			}
			// The runtime's loop cannot be cancelled, and Lambda stops a function only between calls.
			signal.Reset(syscall.SIGTERM, os.Interrupt)
			if args[0] != audit {
				return lambda.Serve(settings.Pipelines, functions, newLogger(cmd))
			}
			lambda.Schedule(func(ctx context.Context) error {
				root := rootCommand()
				root.SetArgs([]string{audit, "--findings-ok", "--json", "--config", cmd.Flag("config").Value.String()})
				return root.ExecuteContext(ctx)
			})
			return nil
		},
	}
}
