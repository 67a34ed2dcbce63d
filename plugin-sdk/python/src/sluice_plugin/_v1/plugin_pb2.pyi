from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
PHASE_ERROR: Phase
PHASE_FAILED: Phase
PHASE_FATAL: Phase
PHASE_INCONCLUSIVE: Phase
PHASE_RUNNING: Phase
PHASE_SUCCESSFUL: Phase
PHASE_UNSPECIFIED: Phase

class DescribeRequest(_message.Message):
    __slots__ = ["config_json", "plugin_name", "resource"]
    CONFIG_JSON_FIELD_NUMBER: _ClassVar[int]
    PLUGIN_NAME_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    config_json: str
    plugin_name: str
    resource: Resource
    def __init__(self, resource: _Optional[_Union[Resource, _Mapping]] = ..., plugin_name: _Optional[str] = ..., config_json: _Optional[str] = ...) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ["by_hash", "experiments", "external", "header_routes", "message", "mirror_routes", "needs_endpoints", "objects", "phase", "ping_pong"]
    BY_HASH_FIELD_NUMBER: _ClassVar[int]
    EXPERIMENTS_FIELD_NUMBER: _ClassVar[int]
    EXTERNAL_FIELD_NUMBER: _ClassVar[int]
    HEADER_ROUTES_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    MIRROR_ROUTES_FIELD_NUMBER: _ClassVar[int]
    NEEDS_ENDPOINTS_FIELD_NUMBER: _ClassVar[int]
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    PING_PONG_FIELD_NUMBER: _ClassVar[int]
    by_hash: bool
    experiments: bool
    external: bool
    header_routes: bool
    message: str
    mirror_routes: bool
    needs_endpoints: bool
    objects: _containers.RepeatedCompositeFieldContainer[ObjectRef]
    phase: Phase
    ping_pong: bool
    def __init__(self, phase: _Optional[_Union[Phase, str]] = ..., message: _Optional[str] = ..., objects: _Optional[_Iterable[_Union[ObjectRef, _Mapping]]] = ..., external: bool = ..., header_routes: bool = ..., mirror_routes: bool = ..., experiments: bool = ..., by_hash: bool = ..., ping_pong: bool = ..., needs_endpoints: bool = ...) -> None: ...

class Destination(_message.Message):
    __slots__ = ["hash", "service", "weight"]
    HASH_FIELD_NUMBER: _ClassVar[int]
    SERVICE_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    hash: str
    service: str
    weight: int
    def __init__(self, service: _Optional[str] = ..., hash: _Optional[str] = ..., weight: _Optional[int] = ...) -> None: ...

class GarbageCollectRequest(_message.Message):
    __slots__ = ["config_json", "keep", "metric_json", "metric_name", "plugin_name", "resource"]
    CONFIG_JSON_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    METRIC_JSON_FIELD_NUMBER: _ClassVar[int]
    METRIC_NAME_FIELD_NUMBER: _ClassVar[int]
    PLUGIN_NAME_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    config_json: str
    keep: int
    metric_json: str
    metric_name: str
    plugin_name: str
    resource: Resource
    def __init__(self, resource: _Optional[_Union[Resource, _Mapping]] = ..., metric_name: _Optional[str] = ..., config_json: _Optional[str] = ..., keep: _Optional[int] = ..., plugin_name: _Optional[str] = ..., metric_json: _Optional[str] = ...) -> None: ...

class GarbageCollectResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class InitPluginRequest(_message.Message):
    __slots__ = ["controller_version", "name"]
    CONTROLLER_VERSION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    controller_version: str
    name: str
    def __init__(self, name: _Optional[str] = ..., controller_version: _Optional[str] = ...) -> None: ...

class InitPluginResponse(_message.Message):
    __slots__ = ["serves_metrics", "serves_routes", "serves_steps", "type", "version"]
    SERVES_METRICS_FIELD_NUMBER: _ClassVar[int]
    SERVES_ROUTES_FIELD_NUMBER: _ClassVar[int]
    SERVES_STEPS_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    serves_metrics: bool
    serves_routes: bool
    serves_steps: bool
    type: str
    version: str
    def __init__(self, type: _Optional[str] = ..., version: _Optional[str] = ..., serves_steps: bool = ..., serves_metrics: bool = ..., serves_routes: bool = ...) -> None: ...

class ManagedRoute(_message.Message):
    __slots__ = ["header_json", "mirror_json", "name"]
    HEADER_JSON_FIELD_NUMBER: _ClassVar[int]
    MIRROR_JSON_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    header_json: str
    mirror_json: str
    name: str
    def __init__(self, name: _Optional[str] = ..., header_json: _Optional[str] = ..., mirror_json: _Optional[str] = ...) -> None: ...

class MetricRequest(_message.Message):
    __slots__ = ["config_json", "measurement_id", "measurement_json", "metadata", "metric_json", "metric_name", "plugin_name", "resource"]
    class MetadataEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CONFIG_JSON_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENT_ID_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENT_JSON_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    METRIC_JSON_FIELD_NUMBER: _ClassVar[int]
    METRIC_NAME_FIELD_NUMBER: _ClassVar[int]
    PLUGIN_NAME_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    config_json: str
    measurement_id: str
    measurement_json: str
    metadata: _containers.ScalarMap[str, str]
    metric_json: str
    metric_name: str
    plugin_name: str
    resource: Resource
    def __init__(self, resource: _Optional[_Union[Resource, _Mapping]] = ..., plugin_name: _Optional[str] = ..., measurement_id: _Optional[str] = ..., metric_name: _Optional[str] = ..., config_json: _Optional[str] = ..., metric_json: _Optional[str] = ..., metadata: _Optional[_Mapping[str, str]] = ..., measurement_json: _Optional[str] = ...) -> None: ...

class MetricResponse(_message.Message):
    __slots__ = ["json", "message", "metadata", "number", "numbers", "phase", "result_metadata", "resume_after_ms", "text"]
    class MetadataEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class ResultMetadataEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    JSON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    RESULT_METADATA_FIELD_NUMBER: _ClassVar[int]
    RESUME_AFTER_MS_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    json: str
    message: str
    metadata: _containers.ScalarMap[str, str]
    number: float
    numbers: Numbers
    phase: Phase
    result_metadata: _containers.ScalarMap[str, str]
    resume_after_ms: int
    text: str
    def __init__(self, phase: _Optional[_Union[Phase, str]] = ..., message: _Optional[str] = ..., number: _Optional[float] = ..., numbers: _Optional[_Union[Numbers, _Mapping]] = ..., json: _Optional[str] = ..., text: _Optional[str] = ..., resume_after_ms: _Optional[int] = ..., metadata: _Optional[_Mapping[str, str]] = ..., result_metadata: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Numbers(_message.Message):
    __slots__ = ["values"]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, values: _Optional[_Iterable[float]] = ...) -> None: ...

class ObjectRef(_message.Message):
    __slots__ = ["api_versions", "created", "kind", "name", "namespace", "selector_json"]
    API_VERSIONS_FIELD_NUMBER: _ClassVar[int]
    CREATED_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SELECTOR_JSON_FIELD_NUMBER: _ClassVar[int]
    api_versions: _containers.RepeatedScalarFieldContainer[str]
    created: bool
    kind: str
    name: str
    namespace: str
    selector_json: str
    def __init__(self, api_versions: _Optional[_Iterable[str]] = ..., kind: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., selector_json: _Optional[str] = ..., created: bool = ...) -> None: ...

class Problem(_message.Message):
    __slots__ = ["field", "message", "unknown_key"]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_KEY_FIELD_NUMBER: _ClassVar[int]
    field: str
    message: str
    unknown_key: bool
    def __init__(self, field: _Optional[str] = ..., message: _Optional[str] = ..., unknown_key: bool = ...) -> None: ...

class Resource(_message.Message):
    __slots__ = ["json", "kind", "name", "namespace", "uid"]
    JSON_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    json: str
    kind: str
    name: str
    namespace: str
    uid: str
    def __init__(self, kind: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., uid: _Optional[str] = ..., json: _Optional[str] = ...) -> None: ...

class RouteRequest(_message.Message):
    __slots__ = ["canary", "config_json", "experiments", "former_experiments", "objects_json", "plugin_name", "resource", "routes", "sequence", "stable", "total_weight"]
    CANARY_FIELD_NUMBER: _ClassVar[int]
    CONFIG_JSON_FIELD_NUMBER: _ClassVar[int]
    EXPERIMENTS_FIELD_NUMBER: _ClassVar[int]
    FORMER_EXPERIMENTS_FIELD_NUMBER: _ClassVar[int]
    OBJECTS_JSON_FIELD_NUMBER: _ClassVar[int]
    PLUGIN_NAME_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    ROUTES_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    STABLE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    canary: Destination
    config_json: str
    experiments: _containers.RepeatedCompositeFieldContainer[Destination]
    former_experiments: _containers.RepeatedCompositeFieldContainer[Destination]
    objects_json: _containers.RepeatedScalarFieldContainer[str]
    plugin_name: str
    resource: Resource
    routes: _containers.RepeatedCompositeFieldContainer[ManagedRoute]
    sequence: int
    stable: Destination
    total_weight: int
    def __init__(self, resource: _Optional[_Union[Resource, _Mapping]] = ..., plugin_name: _Optional[str] = ..., config_json: _Optional[str] = ..., total_weight: _Optional[int] = ..., stable: _Optional[_Union[Destination, _Mapping]] = ..., canary: _Optional[_Union[Destination, _Mapping]] = ..., experiments: _Optional[_Iterable[_Union[Destination, _Mapping]]] = ..., former_experiments: _Optional[_Iterable[_Union[Destination, _Mapping]]] = ..., routes: _Optional[_Iterable[_Union[ManagedRoute, _Mapping]]] = ..., objects_json: _Optional[_Iterable[str]] = ..., sequence: _Optional[int] = ...) -> None: ...

class RouteResponse(_message.Message):
    __slots__ = ["message", "objects_json", "phase", "requeue_after_ms"]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    OBJECTS_JSON_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    REQUEUE_AFTER_MS_FIELD_NUMBER: _ClassVar[int]
    message: str
    objects_json: _containers.RepeatedScalarFieldContainer[str]
    phase: Phase
    requeue_after_ms: int
    def __init__(self, phase: _Optional[_Union[Phase, str]] = ..., message: _Optional[str] = ..., requeue_after_ms: _Optional[int] = ..., objects_json: _Optional[_Iterable[str]] = ...) -> None: ...

class StepRequest(_message.Message):
    __slots__ = ["config_json", "execution_id", "new_revision", "plugin_name", "reason", "resource", "stable_revision", "status_json", "step_index", "targets", "wave_index"]
    CONFIG_JSON_FIELD_NUMBER: _ClassVar[int]
    EXECUTION_ID_FIELD_NUMBER: _ClassVar[int]
    NEW_REVISION_FIELD_NUMBER: _ClassVar[int]
    PLUGIN_NAME_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    STABLE_REVISION_FIELD_NUMBER: _ClassVar[int]
    STATUS_JSON_FIELD_NUMBER: _ClassVar[int]
    STEP_INDEX_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    WAVE_INDEX_FIELD_NUMBER: _ClassVar[int]
    config_json: str
    execution_id: str
    new_revision: str
    plugin_name: str
    reason: str
    resource: Resource
    stable_revision: str
    status_json: str
    step_index: int
    targets: _containers.RepeatedCompositeFieldContainer[Target]
    wave_index: int
    def __init__(self, resource: _Optional[_Union[Resource, _Mapping]] = ..., plugin_name: _Optional[str] = ..., execution_id: _Optional[str] = ..., step_index: _Optional[int] = ..., config_json: _Optional[str] = ..., status_json: _Optional[str] = ..., stable_revision: _Optional[str] = ..., new_revision: _Optional[str] = ..., wave_index: _Optional[int] = ..., targets: _Optional[_Iterable[_Union[Target, _Mapping]]] = ..., reason: _Optional[str] = ...) -> None: ...

class StepResponse(_message.Message):
    __slots__ = ["log", "message", "outputs", "phase", "requeue_after_ms", "status_json", "waiting"]
    class OutputsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    LOG_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    REQUEUE_AFTER_MS_FIELD_NUMBER: _ClassVar[int]
    STATUS_JSON_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    log: _containers.RepeatedScalarFieldContainer[str]
    message: str
    outputs: _containers.ScalarMap[str, str]
    phase: Phase
    requeue_after_ms: int
    status_json: str
    waiting: bool
    def __init__(self, phase: _Optional[_Union[Phase, str]] = ..., message: _Optional[str] = ..., requeue_after_ms: _Optional[int] = ..., status_json: _Optional[str] = ..., waiting: bool = ..., outputs: _Optional[_Mapping[str, str]] = ..., log: _Optional[_Iterable[str]] = ...) -> None: ...

class Target(_message.Message):
    __slots__ = ["application", "cluster", "namespace", "new_versions", "stable_versions"]
    APPLICATION_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NEW_VERSIONS_FIELD_NUMBER: _ClassVar[int]
    STABLE_VERSIONS_FIELD_NUMBER: _ClassVar[int]
    application: str
    cluster: str
    namespace: str
    new_versions: _containers.RepeatedScalarFieldContainer[str]
    stable_versions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, application: _Optional[str] = ..., cluster: _Optional[str] = ..., namespace: _Optional[str] = ..., stable_versions: _Optional[_Iterable[str]] = ..., new_versions: _Optional[_Iterable[str]] = ...) -> None: ...

class ValidateRequest(_message.Message):
    __slots__ = ["config_json", "pending", "plugin_name", "resource"]
    CONFIG_JSON_FIELD_NUMBER: _ClassVar[int]
    PENDING_FIELD_NUMBER: _ClassVar[int]
    PLUGIN_NAME_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    config_json: str
    pending: _containers.RepeatedScalarFieldContainer[str]
    plugin_name: str
    resource: Resource
    def __init__(self, resource: _Optional[_Union[Resource, _Mapping]] = ..., plugin_name: _Optional[str] = ..., config_json: _Optional[str] = ..., pending: _Optional[_Iterable[str]] = ...) -> None: ...

class ValidateResponse(_message.Message):
    __slots__ = ["problems"]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    problems: _containers.RepeatedCompositeFieldContainer[Problem]
    def __init__(self, problems: _Optional[_Iterable[_Union[Problem, _Mapping]]] = ...) -> None: ...

class Phase(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
