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
    __slots__ = ["serves_metrics", "serves_steps", "type", "version"]
    SERVES_METRICS_FIELD_NUMBER: _ClassVar[int]
    SERVES_STEPS_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    serves_metrics: bool
    serves_steps: bool
    type: str
    version: str
    def __init__(self, type: _Optional[str] = ..., version: _Optional[str] = ..., serves_steps: bool = ..., serves_metrics: bool = ...) -> None: ...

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
