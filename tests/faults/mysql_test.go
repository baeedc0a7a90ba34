package faults

import "binrelay/tests/faults/proxy"

var (
	binlogCut    = fault{name: "MySQL: connection cut inside a transaction", inject: breakBinlog((*proxy.Link).Cut)}
	binlogFrozen = fault{name: "MySQL: connection frozen inside a transaction", inject: breakBinlog((*proxy.Link).Freeze)}
	mysqlRestart = fault{name: "MySQL: restarted", inject: restartMySQL}
	mysqlCrash   = fault{name: "MySQL: killed and restarted", inject: crashMySQL}

	promotion        = fault{name: "MySQL: replica promoted, with XA prepared", inject: promoteReplica}
	promotionInLarge = fault{name: "MySQL: replica promoted, with XA prepared and part of a transaction sent", inject: promoteInLarge}
)

func breakBinlog(harm func(*proxy.Link)) func(*system) {
	return func(s *system) {
		rows := s.catch(proxy.MidTransaction)
		harm(rows.link)
		rows.release()
	}
}

func restartMySQL(s *system) {
	s.mysql.primary.Stop(s.t)
	s.mysql.primary.Start(s.t)
	s.mysql.openPrimary()
}

func crashMySQL(s *system) {
	// After a crash within an XA statement, MariaDB's own tables can disagree with its binlog.
	defer s.load.PauseXA()()
	s.mysql.primary.Kill(s.t)
	s.mysql.primary.Start(s.t)
	s.mysql.openPrimary()
}

func promoteReplica(s *system) {
	resumeXA := s.load.PauseXA()
	defer resumeXA()
	s.changePrimary(resumeXA)
}

// promoteInLarge keeps the old primary from the next leader, which must find
// the rest of the transaction, and the XA's rows, in the new one's binlog.
func promoteInLarge(s *system) {
	resumeXA := s.load.PauseXA()
	defer resumeXA()
	commit := s.catchInLarge(proxy.Committed)
	for _, r := range s.relays {
		for _, p := range r.mysql {
			p.Redirect(proxy.Nowhere)
		}
	}
	commit.killSender()
	s.changePrimary(resumeXA)
}

// changePrimary loses no transaction, as a semi-synchronous replica would not.
// The old primary comes back as the replica once changes flow without it.
func (s *system) changePrimary(resumeXA func()) {
	resume := s.load.Pause()
	defer resume()
	awaitBeat(s.t, s.mysql.replica, s.load.Beat())
	s.mysql.promote()
	for _, r := range s.relays {
		for i, target := range s.mysql.addresses() {
			r.mysql[i].Redirect(target)
		}
	}
	s.load.Follow(s.mysql.primary)
	resume()
	resumeXA()
	s.awaitFlow()
	s.mysql.replica.Start(s.t)
	s.mysql.attachReplica()
}
