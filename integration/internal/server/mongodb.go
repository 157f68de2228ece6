package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// MongoDB is a sharded cluster without authentication. Its configuration
// server and its two shards are replica sets of one member each.
type MongoDB struct {
	Routers []string          // the URIs of two mongos
	Shards  map[string]string // URIs that bypass the routers, by shard name

	dirs      []string
	processes []*Process
}

// StartMongoDB starts the mongod and mongos in LISTRUNS_MONGODB_BIN or on PATH.
func StartMongoDB() (*MongoDB, error) {
	mongod, err := Find("mongod", "LISTRUNS_MONGODB_BIN")
	if err != nil {
		return nil, err
	}
	mongos, err := Find("mongos", "LISTRUNS_MONGODB_BIN")
	if err != nil {
		return nil, err
	}
	m := &MongoDB{Shards: map[string]string{}}
	if err := m.assemble(mongod, mongos); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (m *MongoDB) assemble(mongod, mongos string) error {
	config, err := m.startSet(mongod, "config", "--configsvr")
	if err != nil {
		return err
	}
	var router string
	for range 2 {
		if router, err = m.start(mongos, "--configdb=config/"+config); err != nil {
			return err
		}
		m.Routers = append(m.Routers, mongoURI(router))
	}
	for _, name := range []string{"a", "b"} {
		shard, err := m.startSet(mongod, name, "--shardsvr")
		if err != nil {
			return err
		}
		if err := mongoAdmin(router, "addShard", name+"/"+shard); err != nil {
			return err
		}
		m.Shards[name] = mongoURI(shard)
	}
	return nil
}

// startSet starts a replica set and returns the address of its member.
func (m *MongoDB) startSet(mongod, name, role string) (string, error) {
	addr, err := m.start(mongod, role, "--replSet="+name, "--dbpath=.", "--wiredTigerCacheSizeGB=0.5")
	if err != nil {
		return "", err
	}
	return addr, mongoAdmin(addr, "replSetInitiate", bson.M{"_id": name, "members": bson.A{bson.M{"_id": 0, "host": addr}}})
}

// start starts one process in a directory of its own, and returns its address.
func (m *MongoDB) start(program string, args ...string) (string, error) {
	port, err := FreePort()
	if err != nil {
		return "", err
	}
	dir, err := TempDir()
	if err != nil {
		return "", err
	}
	m.dirs = append(m.dirs, dir)
	addr := "127.0.0.1:" + strconv.Itoa(port)
	args = append(args, "--bind_ip=127.0.0.1", "--port="+strconv.Itoa(port), "--nounixsocket",
		"--setParameter=enableTestCommands=1") // for fail points
	p, err := Start(dir, func() error { return mongoAdmin(addr, "ping", 1) }, program, args...)
	if err != nil {
		return "", err
	}
	m.processes = append(m.processes, p)
	return addr, nil
}

func mongoURI(addr string) string { return "mongodb://" + addr + "/?directConnection=true" }

// mongoAdmin runs one command on a connection of its own.
func mongoAdmin(addr, command string, argument any) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	client, err := mongo.Connect(options.Client().ApplyURI(mongoURI(addr)).SetServerSelectionTimeout(5 * time.Second))
	if err != nil {
		return err
	}
	if err = client.Database("admin").RunCommand(ctx, bson.M{command: argument}).Err(); err != nil {
		err = fmt.Errorf("%s: %w", command, err)
	}
	return errors.Join(err, client.Disconnect(ctx))
}

// Close stops the servers and removes their files.
func (m *MongoDB) Close() {
	for _, p := range m.processes {
		p.Stop(os.Kill)
	}
	for _, dir := range m.dirs {
		os.RemoveAll(dir)
	}
}
