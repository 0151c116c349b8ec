/* The bodies of the Engine API, versions 1.41 to 1.56. */
#include "fields.h"

/* dockerode repeats its own options and the query's in the body. */
#define CLIENT_OPTIONS "abortSignal authconfig hijack stdin stream"

static const struct field network_option_fields[] = {
    {"com.docker.network.driver.mtu com.docker.network.bridge.enable_icc"},
    {0},
};

static const struct field endpoint_address_fields[] = {
    {"IPv4Address IPv6Address"},
    {"LinkLocalIPs", FIELD_GUARDED, .guard = GUARD_NAMESPACES},
    {0},
};

static const struct field endpoint_fields[] = {
    {"Aliases MacAddress GwPriority"},
    {"Links", FIELD_TEXTS},
    {"IPAMConfig", FIELD_OBJECT, endpoint_address_fields},
    {"DriverOpts", FIELD_GUARDED, .guard = GUARD_NAMESPACES},
    /* NetworkID would win over the name that was judged. The rest only report. */
    {"NetworkID EndpointID Gateway IPAddress IPPrefixLen IPv6Gateway GlobalIPv6Address "
     "GlobalIPv6PrefixLen DNSNames",
     FIELD_DROPPED},
    {0},
};

static const struct field bind_fields[] = {
    {"CreateMountpoint", FIELD_FLAG},
    {"NonRecursive ReadOnlyNonRecursive ReadOnlyForceRecursive", FIELD_DROPPED},
    {"Propagation", FIELD_REFUSED, .harmless = "private rprivate"},
    {0},
};

static const struct field driver_fields[] = {
    {"Name", FIELD_GUARDED, .guard = GUARD_BINDS, .harmless = "local"},
    {"Options", FIELD_GUARDED, .guard = GUARD_BINDS},
    {0},
};

static const struct field volume_mount_fields[] = {
    {"NoCopy Subpath"},
    {"Labels", FIELD_MAP},
    {"DriverConfig", FIELD_OBJECT, driver_fields},
    {0},
};

static const struct field tmpfs_fields[] = {{"SizeBytes Mode"}, {"Options", FIELD_REFUSED}, {0}};

static const struct field mount_fields[] = {
    {"Type Source Target", FIELD_TEXT},
    {"ReadOnly", FIELD_FLAG},
    {"Consistency", FIELD_DROPPED},
    {"BindOptions", FIELD_OBJECT, bind_fields},
    {"VolumeOptions", FIELD_OBJECT, volume_mount_fields},
    {"TmpfsOptions", FIELD_OBJECT, tmpfs_fields},
    {"ImageOptions ClusterOptions", FIELD_REFUSED},
    {0},
};

static const struct field log_option_fields[] = {
    {"max-size max-file compress mode max-buffer-size tag"},
    {0},
};

/* Other drivers have the engine send the log over the host's network. */
static const struct field log_fields[] = {
    {"Type", FIELD_GUARDED, .guard = GUARD_NAMESPACES, .harmless = "json-file local none"},
    {"Config", FIELD_OBJECT, log_option_fields},
    {0},
};

const struct field update_fields[] = {
    {"CpuShares CpuPeriod CpuQuota CpusetCpus CpusetMems NanoCpus CpuCount CpuPercent Memory "
     "MemoryReservation MemorySwap MemorySwappiness KernelMemory KernelMemoryTCP PidsLimit Ulimits "
     "BlkioWeight IOMaximumIOps IOMaximumBandwidth Init RestartPolicy"},
    {"Devices DeviceCgroupRules DeviceRequests CgroupParent CpuRealtimePeriod CpuRealtimeRuntime "
     "OomKillDisable BlkioWeightDevice BlkioDeviceReadBps BlkioDeviceWriteBps BlkioDeviceReadIOps "
     "BlkioDeviceWriteIOps",
     FIELD_GUARDED, .guard = GUARD_PRIVILEGED},
    {0},
};

static const struct field host_fields[] = {
    {"", FIELD_MORE, update_fields},
    {"AutoRemove ConsoleSize DnsOptions DnsSearch ExtraHosts GroupAdd ReadonlyRootfs ShmSize "
     "Umask"},
    {"NetworkMode IpcMode PidMode", FIELD_TEXT},
    {"Binds CapAdd CapDrop Dns Links SecurityOpt", FIELD_TEXTS},
    {"PublishAllPorts", FIELD_FLAG},
    {"PortBindings Sysctls Tmpfs", FIELD_MAP},
    {"Mounts", FIELD_OBJECTS, mount_fields},
    {"LogConfig", FIELD_OBJECT, log_fields},
    /* The client writes this file. Podman would write it too, on the host. */
    {"ContainerIDFile", FIELD_DROPPED},
    {"Privileged MaskedPaths ReadonlyPaths Annotations OomScoreAdj StorageOpt Cgroup",
     FIELD_GUARDED, .guard = GUARD_PRIVILEGED},
    {"Runtime", FIELD_GUARDED, .guard = GUARD_PRIVILEGED, .harmless = "runc crun"},
    {"Isolation", FIELD_REFUSED, .harmless = "default"},
    {"UTSMode UsernsMode CgroupnsMode", FIELD_GUARDED, .guard = GUARD_NAMESPACES,
     .harmless = "private"},
    {"Capabilities", FIELD_GUARDED, .guard = GUARD_CAPABILITIES},
    {"VolumeDriver", FIELD_GUARDED, .guard = GUARD_BINDS, .harmless = "local"},
    {"VolumesFrom", FIELD_REFUSED},
    {0},
};

static const struct field networking_fields[] = {
    {"EndpointsConfig", FIELD_MAP, endpoint_fields},
    {0},
};

const struct field container_fields[] = {
    {"Hostname Domainname User AttachStdin AttachStdout AttachStderr Tty OpenStdin StdinOnce Cmd "
     "Entrypoint Healthcheck ArgsEscaped WorkingDir NetworkDisabled MacAddress OnBuild StopSignal "
     "StopTimeout Shell"},
    {"Image", FIELD_TEXT},
    {"Env", FIELD_TEXTS},
    {"Labels ExposedPorts Volumes", FIELD_MAP},
    {"HostConfig", FIELD_OBJECT, host_fields},
    {"NetworkingConfig", FIELD_OBJECT, networking_fields},
    {"name platform " CLIENT_OPTIONS, FIELD_DROPPED},
    {0},
};

const struct field exec_fields[] = {
    {"AttachStdin AttachStdout AttachStderr ConsoleSize Detach DetachKeys Tty Cmd User WorkingDir"},
    {"Env", FIELD_TEXTS},
    {"Privileged", FIELD_GUARDED, .guard = GUARD_PRIVILEGED},
    {"Container containerId " CLIENT_OPTIONS, FIELD_DROPPED},
    {0},
};

const struct field exec_start_fields[] = {
    {"Detach Tty ConsoleSize"},
    {"stdout stderr " CLIENT_OPTIONS, FIELD_DROPPED},
    /* Docker.DotNet repeats the fields of the exec's creation here. The engines ignore them. */
    {"AttachStdin AttachStdout AttachStderr DetachKeys Cmd Env User WorkingDir Privileged execId",
     FIELD_DROPPED},
    {0},
};

/* A subnet of the client's choice becomes a route of the host's. */
static const struct field address_pool_fields[] = {
    {"Driver", FIELD_GUARDED, .guard = GUARD_NAMESPACES, .harmless = "default"},
    {"Config Options", FIELD_GUARDED, .guard = GUARD_NAMESPACES},
    {0},
};

const struct field network_fields[] = {
    {"Internal Attachable CheckDuplicate EnableIPv4"},
    {"Name", FIELD_TEXT},
    {"EnableIPv6", FIELD_FLAG},
    {"Labels", FIELD_MAP},
    {"Options", FIELD_OBJECT, network_option_fields},
    {"IPAM", FIELD_OBJECT, address_pool_fields},
    {"Driver", FIELD_GUARDED, .guard = GUARD_NAMESPACES, .harmless = "bridge"},
    {"Scope", FIELD_REFUSED, .harmless = "local"},
    {"Ingress ConfigOnly ConfigFrom", FIELD_REFUSED},
    {CLIENT_OPTIONS, FIELD_DROPPED},
    {0},
};

const struct field connect_fields[] = {
    {"Container", FIELD_TEXT},
    {"EndpointConfig", FIELD_OBJECT, endpoint_fields},
    {CLIENT_OPTIONS, FIELD_DROPPED},
    {0},
};

const struct field disconnect_fields[] = {
    {"Container", FIELD_TEXT},
    {"Force"},
    {CLIENT_OPTIONS, FIELD_DROPPED},
    {0},
};

const struct field volume_fields[] = {
    {"Name", FIELD_TEXT},
    {"Labels", FIELD_MAP},
    {"Driver", FIELD_GUARDED, .guard = GUARD_BINDS, .harmless = "local"},
    {"DriverOpts", FIELD_GUARDED, .guard = GUARD_BINDS},
    {"ClusterVolumeSpec", FIELD_REFUSED},
    {CLIENT_OPTIONS, FIELD_DROPPED},
    {0},
};
