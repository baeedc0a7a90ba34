package main

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"binrelay/infra/embedded"
	"binrelay/infra/internal/supervisor"
	"binrelay/shared/config"
)

func devCommand(load loader) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "dev",
		Short:   "Print a MySQL's changes, with Kafka and Redis embedded",
		Example: "  BINRELAY_MYSQL_PASSWORD=secret binrelay dev --mysql 127.0.0.1:3306 --user canal",
		Args:    cobra.NoArgs,
	}
	address := cmd.Flags().String("mysql", "", "the server's host:port, in place of mysql.address")
	user := cmd.Flags().String("user", "", "the user, in place of mysql.user; the password is BINRELAY_MYSQL_PASSWORD")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var server config.Address
		if err := server.UnmarshalText([]byte(*address)); *address != "" && err != nil {
			return fmt.Errorf("--mysql: %w", err)
		}
		servers, err := embedded.Start()
		if err != nil {
			return failed(err)
		}
		defer servers.Close()
		announce := sync.OnceFunc(func() {
			newLogger(cmd).Info("embedded broker is up; nothing is kept when this process ends", "broker", servers.Broker())
		})
		adapted := func() (config.Config, error) {
			settings, err := load()
			if err != nil {
				return settings, err
			}
			for i := range settings.Pipelines {
				pipeline := &settings.Pipelines[i]
				pipeline.MySQL.User = cmp.Or(*user, pipeline.MySQL.User)
				if server != "" {
					pipeline.MySQL.Address = []config.Address{server}
				}
				servers.Adapt(pipeline)
			}
			announce()
			return settings, nil
		}
		group, ctx := errgroup.WithContext(cmd.Context())
		group.Go(func() error { return failed(servers.Print(ctx, cmd.OutOrStdout())) })
		group.Go(func() error { return run(ctx, cmd, adapted, supervisor.Binlog) })
		return group.Wait()
	}
	return cmd
}
