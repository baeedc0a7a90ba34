package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"binrelay/jobs/relay/reposition"
	"binrelay/jobs/relay/source"
	"binrelay/shared/checkup"
	"binrelay/shared/config"
	"binrelay/shared/database"
)

const (
	checkConnection = "mysql.connection"
	checkServerID   = "mysql.server-id"
	checkPosition   = "mysql.position"
)

func (r *report) checkSource(ctx context.Context, pipeline config.Pipeline) inventory {
	servers := make([]*server, len(pipeline.MySQL.Address))
	var all sync.WaitGroup
	for i, address := range pipeline.MySQL.Address {
		servers[i] = &server{Server: database.SourceAt(pipeline.MySQL, string(address)), pipeline: pipeline}
		all.Go(func() { servers[i].examine(ctx) })
	}
	all.Wait()
	var reached []*server
	for _, s := range servers {
		for _, result := range s.Report {
			if len(servers) > 1 {
				result.Server = s.Address
			}
			r.Report = append(r.Report, result)
		}
		if s.conn != nil {
			defer s.conn.Close()
			reached = append(reached, s)
		}
	}
	if len(reached) == 0 {
		r.Skip("tables", "no MySQL could be asked")
		return inventory{}
	}
	r.checkServerIDs(reached)
	primary := slices.IndexFunc(reached, func(s *server) bool { return s.variables["read_only"] == "OFF" && !source.IsReader(s.variables) })
	return r.checkTables(reached[max(primary, 0)], reached)
}

// member is a server or a replica. Its uuid tells whether two sightings are of one.
type member struct{ id, uuid, name string }

// checkServerIDs is about the others: the relay's own id is random for each connection.
func (r *report) checkServerIDs(servers []*server) {
	byID := map[string][]member{}
	add := func(m member) {
		if !slices.ContainsFunc(byID[m.id], func(other member) bool { return other.uuid == m.uuid }) {
			byID[m.id] = append(byID[m.id], m)
		}
	}
	for _, s := range servers {
		v := s.variables
		uuid := v["server_uuid"]
		if uuid == "" {
			uuid = fmt.Sprint(v["hostname"], v["port"], v["datadir"]) // MariaDB has none
		}
		if source.GaleraOf(v).Node {
			uuid = "galera " + v["wsrep_cluster_name"] // its nodes are meant to share an id
		}
		add(member{v["server_id"], uuid, s.Address})
		if v["server_id"] == "0" {
			r.Add(checkServerID, checkup.Problem, "MySQL at "+s.Address+" has server_id=0, and so sends its binlog to nobody", "give it a server_id of its own")
		}
	}
	for _, s := range servers {
		for _, replica := range s.replicas() {
			add(replica)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		if members := byID[id]; len(members) > 1 {
			r.Add(checkServerID, checkup.Problem,
				fmt.Sprintf("%s and %s share server_id %s, so a replica drops the other's changes as its own, or is cut off", members[0].name, members[1].name, id),
				"give each server a server_id of its own")
		}
	}
	r.Pass(checkServerID, "no clash; the relay picks a random id for each connection")
}

// replicas is empty on MariaDB, which wants a further grant and names no uuid.
func (s *server) replicas() (found []member) {
	const renamed, idColumn, uuidColumn = 80022, 0, 4
	query := "SHOW REPLICAS"
	if s.dialect.MariaDB {
		return nil
	} else if s.dialect.Version < renamed {
		query = "SHOW SLAVE HOSTS"
	}
	rows, _ := s.conn.Query(query) // a missing grant is reported by its own check
	for _, row := range rows {
		if len(row) > uuidColumn {
			found = append(found, member{row[idColumn], row[len(row)-1], "a replica of " + s.Address})
		}
	}
	return found
}

// checkPosition does what a start would, short of fencing.
func (r *report) checkPosition(ctx context.Context, pipeline config.Pipeline) {
	mover, err := reposition.New(pipeline)
	var state reposition.State
	if err == nil {
		defer mover.Close()
		state, err = mover.Look(ctx)
	}
	if err != nil {
		r.Fail(checkPosition, fmt.Errorf("it cannot be read: %w", err))
		return
	}
	position, started := state.InBinlog()
	if !started && state.Position != nil {
		r.Add(checkPosition, checkup.Problem, "the name belongs to a dispatcher", "choose another name")
		return
	}
	server, err := source.Find(ctx, pipeline.MySQL, position.Point)
	switch {
	case err != nil:
	case started:
		_, err = server.Resume(ctx, position.Point)
	case pipeline.MySQL.Start != (config.Start{}):
		_, err = server.Locate(ctx, pipeline.MySQL.Start)
	}
	r.Fail(checkPosition, err)
	if started {
		r.Pass(checkPosition, "the binlog holds all that follows %s", position.Point)
	}
	r.Pass(checkPosition, "the pipeline has never run, and can begin at mysql.start")
}
