package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	gtidOnKey  = "canal.instance.gtidon"
	dataDirKey = "canal.file.data.dir"
	// canalConfDir is how Canal, which runs in its bin folder, names its conf folder.
	canalConfDir = "../conf"
)

// start finds where Canal would go on: at its cursor, or else where its settings say.
func (k *canalKeys) start(destination string, servers []Address) Start {
	configured := k.configuredStart(servers)
	wiringKey := k.firstSet("canal.instance."+destination+".spring.xml", "canal.instance.global.spring.xml")
	wiring := path.Base(strings.TrimPrefix(cmp.Or(k.text(wiringKey), "file-instance.xml"), "classpath:"))
	if wiring != "file-instance.xml" && wiring != "default-instance.xml" && wiring != "memory-instance.xml" {
		k.failf(wiringKey, "%q cannot be followed; give each server a destination of its own, with file-instance.xml", wiring)
	}
	clustered, dataDir := k.text("canal.zkServers") != "", k.dataDir()
	if k.overridden("BINRELAY_MYSQL_START") || wiring == "memory-instance.xml" {
		return configured
	}
	required := func(key, cause string) Start {
		k.notice("%s: %s, so the first start of %s needs mysql.start (BINRELAY_MYSQL_START)", k.where(key), cause, destination)
		return Start{Required: true}
	}
	if wiring == "default-instance.xml" {
		return required(wiringKey, "Canal keeps its position in ZooKeeper")
	}
	// A folder that was copied from another machine may have brought the file along.
	for _, folder := range []string{filepath.Join(dataDir, destination), filepath.Join(k.path, destination), filepath.Dir(k.file)} {
		if start, found := k.cursorStart(filepath.Join(folder, "meta.dat"), servers); found {
			return start
		}
	}
	if _, err := os.Stat(dataDir); err != nil {
		return required(dataDirKey, "the folder in which Canal keeps its position is not here")
	}
	if clustered {
		return required("canal.zkServers", "there is no meta.dat, and the position may be in ZooKeeper or on another machine")
	}
	k.notice("%s has no position in a meta.dat, so its first start is at %s", destination, configured)
	return configured
}

func (k *canalKeys) dataDir() string {
	// Canal's launcher also defines this name, if the file does not.
	if _, given := k.entries["canal.conf.dir"]; !given && strings.TrimSpace(k.entries[dataDirKey].Value) == "${canal.conf.dir}" {
		k.read[dataDirKey] = true
		return k.path
	}
	switch dir := filepath.Clean(cmp.Or(k.text(dataDirKey), canalConfDir)); {
	case dir == canalConfDir:
		return k.path
	case filepath.IsAbs(dir):
		return dir
	default:
		return filepath.Join(k.path, "..", "bin", dir)
	}
}

func (k *canalKeys) configuredStart(servers []Address) (start Start) {
	const master = "canal.instance.master."
	gtids, journal := k.text(master+"gtid"), k.text(master+"journal.name")
	offset, millis := k.number(master+"position", 0, 1e18-1), k.number(master+"timestamp", 0, 253402300799999)
	byGTIDs := k.flag(gtidOnKey, false)
	if gtids != "" && !byGTIDs {
		k.notice("%s is ignored, as in Canal, since %s is not true", k.where(master+"gtid"), gtidOnKey)
	}
	switch {
	case gtids != "" && byGTIDs:
		k.fail(master+"gtid", start.setGTIDs(gtids))
	case journal != "" && (offset > 0 || millis == 0):
		k.parse(master+"journal.name", fmt.Sprintf("%s:%s:%d", FromEvent, journal, max(offset, 4)), &start)
		if len(servers) > 1 {
			start.Server = servers[0]
		}
	case millis > 0:
		start.Time = time.UnixMilli(millis).UTC()
	case offset > 0:
		k.notice("%s is ignored, as in Canal, since no journal.name goes with it", k.where(master+"position"))
	}
	return start
}

// canalCursor is the last event that Canal's producer has acknowledged.
type canalCursor struct {
	Identity struct {
		Source struct {
			Host string `json:"address"`
			Port uint16 `json:"port"`
		} `json:"sourceAddress"`
	} `json:"identity"`
	Position struct {
		GTIDs  string `json:"gtid"`
		File   string `json:"journalName"`
		Offset uint64 `json:"position"`
		// ServerID and Millis are those of the event. A cursor that was written by hand may lack them.
		ServerID int64 `json:"serverId"`
		Millis   int64 `json:"timestamp"`
	} `json:"postion"` //nolint:misspell // Canal's spelling
}

// readCursor returns nil if Canal has acknowledged nothing.
func readCursor(path string) (*canalCursor, error) {
	const producer = 1001
	text, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var meta struct {
		Clients []struct {
			Identity struct {
				ID int `json:"clientId"`
			} `json:"clientIdentity"`
			Cursor *canalCursor `json:"cursor"`
		} `json:"clientDatas"`
	}
	if err := json.Unmarshal([]byte(strings.TrimPrefix(text, "\uFEFF")), &meta); err != nil {
		return nil, err
	}
	for _, client := range meta.Clients {
		if client.Identity.ID == producer || len(meta.Clients) == 1 {
			return client.Cursor, nil
		}
	}
	return nil, nil
}

func (k *canalKeys) cursorStart(path string, servers []Address) (start Start, found bool) {
	cursor, err := readCursor(path)
	switch {
	case err != nil:
	case cursor == nil:
		return start, false
	case k.flag(gtidOnKey, false) && cursor.Position.GTIDs != "":
		err = start.setGTIDs(cursor.Position.GTIDs)
	case cursor.Position.Offset == 0 || cursor.Position.Offset > math.MaxInt64:
		err = errors.New("it has no offset")
	default:
		err = start.UnmarshalText(fmt.Appendf(nil, "%s:%s:%d", AfterEvent, cursor.Position.File, cursor.Position.Offset))
		start.Server = cursor.serverAmong(servers)
	}
	if err == nil && cursor.Position.ServerID > 0 && cursor.Position.Millis > 0 {
		start.Logged = Logged{uint32(cursor.Position.ServerID), time.Unix(cursor.Position.Millis/1000, 0).UTC()}
	}
	if err != nil && k.err == nil {
		k.err = fmt.Errorf("%s: Canal's position is unreadable: %w; restore the file, or set mysql.start (BINRELAY_MYSQL_START)", path, err)
	}
	k.notice("%s: the first start goes on from Canal's position, %s; stop Canal before it", path, start)
	return start, true
}

// serverAmong says whose offset the cursor holds, where that could be more than one server's.
func (c *canalCursor) serverAmong(servers []Address) Address {
	if len(servers) < 2 {
		return ""
	}
	source := c.Identity.Source
	port := strconv.Itoa(int(source.Port))
	// Java may write a host's name in place of its address, so the port is the better evidence.
	onPort := func(server Address) bool { return strings.HasSuffix(string(server), ":"+port) }
	switch master, standby := servers[0], servers[1]; {
	case onPort(master) && !onPort(standby):
		return master
	case onPort(standby) && !onPort(master):
		return standby
	}
	return Address(net.JoinHostPort(source.Host, port))
}
