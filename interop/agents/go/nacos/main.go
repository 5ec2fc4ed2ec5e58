// Drives the Nacos Go SDK. Its versions share an API under two import paths, so a build tag
// (sdk_1, sdk_2_1, or none for the newest) picks the file that supplies the types.
package main

import (
	"net/netip"
	"strings"
	"time"

	"interop/protocol"
)

const replayTime = 100 * time.Millisecond

var (
	naming = protocol.Services[namingClient]{Connect: func(c protocol.Client) (namingClient, error) {
		client, err := newNamingClient(settings(c))
		// The SDK replays its registrations from a goroutine after each connect, the first too, and so can undo
		// a deregistration that follows within a millisecond. It shows no sign of having done so.
		time.Sleep(replayTime)
		return client, err
	}}
	config = protocol.Services[configClient]{Connect: func(c protocol.Client) (configClient, error) {
		return newConfigClient(settings(c))
	}}
	operations = protocol.Operations{
		"register":       naming.Operation(register),
		"deregister":     naming.Operation(deregister),
		"query":          naming.Operation(query),
		"subscribe":      naming.Operation(subscribe),
		"get_config":     config.Operation(getConfig),
		"publish_config": config.Operation(publishConfig),
		"remove_config":  config.Operation(removeConfig),
		"listen_config":  config.Operation(listenConfig),
	}
)

func main() {
	protocol.Serve(operations)
}

func settings(c protocol.Client) clientParam {
	var servers []serverConfig
	for text := range strings.SplitSeq(c.Server, ",") {
		server := netip.MustParseAddrPort(text)
		servers = append(servers, serverConfig{IpAddr: server.Addr().String(), Port: uint64(server.Port())})
	}
	return clientParam{
		ServerConfigs: servers,
		ClientConfig: &clientConfig{
			Username: c.Username, Password: c.Password, TimeoutMs: 10_000,
			CacheDir: c.CacheDir(), LogDir: ".", NotLoadCacheAtStart: true, UpdateCacheWhenEmpty: true,
		},
	}
}

func registration(service string, i protocol.Instance) registerParam {
	return registerParam{
		ServiceName: service, Ip: i.IP, Port: i.Port, Weight: 1, Enable: true,
		Healthy: i.Healthy, Ephemeral: i.Ephemeral, Metadata: i.Metadata,
	}
}

func register(sdk namingClient, r protocol.Request) (any, error) {
	return protocol.Accepted(sdk.RegisterInstance(registration(r.Name, r.Instance)))
}

func deregister(sdk namingClient, r protocol.Request) (any, error) {
	return protocol.Accepted(sdk.DeregisterInstance(deregisterParam{
		ServiceName: r.Name, Ip: r.Instance.IP, Port: r.Instance.Port, Ephemeral: r.Instance.Ephemeral,
	}))
}

func query(sdk namingClient, r protocol.Request) (any, error) {
	hosts, err := sdk.SelectAllInstances(selectAllParam{ServiceName: r.Name})
	list := []protocol.Instance{}
	for _, h := range hosts {
		list = append(list, protocol.Instance{IP: h.Ip, Port: h.Port, Healthy: h.Healthy, Metadata: h.Metadata})
	}
	return list, err
}

func subscribe(sdk namingClient, r protocol.Request) (any, error) {
	return nil, sdk.Subscribe(&subscribeParam{
		ServiceName: r.Name,
		// The error only says that the list is empty.
		SubscribeCallback: func(hosts []notifiedHost, _ error) {
			list := []protocol.Instance{}
			for _, h := range hosts {
				list = append(list, protocol.Instance{IP: h.Ip, Port: h.Port, Healthy: h.Healthy, Metadata: h.Metadata})
			}
			protocol.Emit(r.Feed, list)
		},
	})
}

func configOf(r protocol.Request) configParam {
	return configParam{
		DataId: r.Name, Group: protocol.Group, Content: r.Content,
		OnChange: func(_, _, _, content string) { protocol.Emit(r.Feed, content) },
	}
}

func getConfig(sdk configClient, r protocol.Request) (any, error) {
	return sdk.GetConfig(configOf(r))
}

func publishConfig(sdk configClient, r protocol.Request) (any, error) {
	return protocol.Accepted(sdk.PublishConfig(configOf(r)))
}

func removeConfig(sdk configClient, r protocol.Request) (any, error) {
	return protocol.Accepted(sdk.DeleteConfig(configOf(r)))
}

func listenConfig(sdk configClient, r protocol.Request) (any, error) {
	return nil, sdk.ListenConfig(configOf(r))
}
