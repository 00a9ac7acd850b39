"""The protobuf messages of models, operations and data sets."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto

# Each field is "number name type [default]". None is required, as the original's files omit some.
_MESSAGES = {
    "Model": """
        1 name string; 2 model_type ModelType; 3 layer Layer[]; 4 edge Edge[];
        5 hyperparams Hyperparams; 6 train_stats Metrics[]; 7 validation_stats Metrics[];
        8 test_stats Metrics[]; 9 seed int32; 10 positive_phase_order string[];
        11 negative_phase_order string[]; 12 initializer_net string; 13 prefix string;
        14 best_valid_stat Metrics; 15 train_stat_es Metrics; 16 test_stat_es Metrics;
    """,
    "Layer": """
        1 name string; 2 file_pattern string; 3 dimensions int32; 4 numlabels int32 1;
        5 param Parameter[]; 7 is_input bool; 8 is_output bool;
        9 loss_function LossFunction SQUARED_LOSS; 10 hyperparams Hyperparams;
        11 data_field DataField; 12 performance_stats Metrics; 13 shape int32[];
        14 is_initialized bool; 15 prefix string; 16 replicate_bias bool true; 17 tied bool;
        18 tied_to string; 19 loss_weight float 1;
    """,
    "Layer.DataField": """
        1 train string; 2 validation string; 3 test string; 4 model string; 5 layer_name string;
        6 tied bool; 7 tied_to string;
    """,
    "Edge": """
        1 node1 string; 2 node2 string; 3 directed bool true; 4 param Parameter[];
        5 hyperparams Hyperparams; 6 receptive_field_width int32 1; 7 display_rows int32 1;
        8 display_cols int32 1; 9 up_factor float 1; 10 down_factor float 1; 11 prefix string;
        12 tied bool; 13 tied_to_node1 string; 14 tied_to_node2 string; 15 tied_transpose bool;
        16 block_gradient bool;
    """,
    "Parameter": """
        1 name string; 2 mat bytes; 3 dimensions int32[]; 4 initialization Initialization CONSTANT;
        5 sigma float 0.001; 6 constant float; 7 conv bool; 8 conv_params Convolution;
        9 pretrained_model string[]; 10 pretrained_model_node1 string;
        11 pretrained_model_node2 string; 12 transpose_pretrained bool;
        13 pretrained_model_param_name string; 14 local bool; 15 mult_factor float 1;
    """,
    "Parameter.Convolution": """
        1 size int32; 2 stride int32; 3 padding int32; 4 num_filters int32; 5 num_colors int32;
        6 max_pool bool; 7 pool_size int32; 8 pool_stride int32; 9 rnorm bool; 10 norm_size int32;
        11 pow_scale float 0.75; 12 add_scale float 0.001; 13 prob bool;
    """,
    "Hyperparams": """
        1 base_epsilon float 0.01; 2 epsilon_decay Decay NONE;
        3 epsilon_decay_half_life int32 1000; 4 initial_momentum float; 5 final_momentum float;
        6 momentum_change_steps int32 10; 7 sparsity bool; 8 sparsity_target float 0.1;
        9 sparsity_cost float 0.001; 10 sparsity_damping float 0.9; 11 dropout bool;
        12 dropout_prob float 0.5; 13 apply_weight_norm bool; 14 weight_norm float 10;
        15 apply_l2_decay bool; 16 l2_decay float 0.01; 17 activation Activation LINEAR;
        18 left_window int32; 19 right_window int32; 20 mf_steps int32 1; 21 gibbs_steps int32 1;
        24 adapt Adapt NO_ADAPT; 25 stop_dropout_for_last int32; 26 enable_display bool;
        27 normalize bool; 28 normalize_to float 1; 29 start_learning_after int32;
        30 step_up_cd_after int32; 31 decay_learning_rate_for_last int32; 32 learn_precision bool;
        33 precision_epsilon float; 34 precision_upper_bound float 1; 35 apply_l1_decay bool;
        36 l1_decay float 0.01; 37 apply_l1decay_after int32; 38 add_noise bool; 39 shift bool;
        40 shift_amt_x int32; 41 blocksize int32 1; 42 shift_amt_y int32; 43 sc_alpha float;
        44 sc_beta float; 45 sc_gamma float; 46 sample_input bool; 47 mult_dropout bool;
        48 select_model_using_error bool; 49 sample_input_after int32; 50 additive_prior int32;
        51 multiplicative_prior int32; 52 adaptive_prior int32; 53 normalize_error bool;
        54 start_step_up_cd_after int32; 55 select_model_using_acc bool;
        56 select_model_using_map bool; 57 fast_dropout bool; 58 fast_dropout_cost float;
        59 shared_prior bool; 60 shared_prior_file string; 61 shared_prior_edge string;
        62 shared_prior_cost float; 63 soft_shared_prior bool; 64 label_freq_file string;
    """,
    "Operation": """
        1 optimizer Optimizer; 2 stopcondition StopCondition; 3 train bool; 4 current_step int32;
        5 batchsize int32 1; 6 data_proto string; 7 eval_after int32 1; 8 checkpoint_after int32 1;
        9 checkpoint_directory string /tmp/; 10 skip_last_piece bool true; 14 randomize bool;
        15 show_after int32; 16 verbose bool; 17 get_last_piece bool; 18 data_proto_prefix string;
        19 checkpoint_prefix string;
    """,
    "Operation.StopCondition": """
        1 all_processed bool; 2 steps int32;
    """,
    "Metrics": """
        1 count int32; 2 correct_preds float; 3 compute_correct_preds bool; 4 cross_entropy float;
        5 compute_cross_entropy bool; 6 error float; 7 compute_error bool; 8 MAP float;
        9 compute_MAP bool; 10 prec50 float; 11 compute_prec50 bool; 12 MAP_list float[];
        13 prec50_list float[]; 14 sparsity float; 15 compute_sparsity bool;
    """,
    "Dataset": """
        1 name string; 2 data Data[]; 3 gpu_memory string 2G; 4 main_memory string 4G;
        5 data_handler string deepnet; 6 prefix string;
    """,
    "Dataset.Data": """
        1 name string; 2 file_pattern string; 3 size int32; 4 dimensions int32[];
        5 num_labels int32 1; 6 key string; 7 sparse bool; 8 seq bool; 9 stats_file string;
    """,
}
_ENUMS = {
    "Model.ModelType": """
        FEED_FORWARD_NET=0 RECURRENT_NET=1 DBN=2 DBM=3 SPARSE_CODER=4 FAST_DROPOUT_NET=5
    """,
    "Layer.LossFunction": "SQUARED_LOSS=0 CROSS_ENTROPY=1 HINGE_LOSS=2",
    "Parameter.Initialization": """
        DENSE_GAUSSIAN=0 SPARSE_GAUSSIAN=1 CONSTANT=2 DENSE_GAUSSIAN_SQRT_FAN_IN=3 PRETRAINED=4
        DENSE_UNIFORM=5 DENSE_UNIFORM_SQRT_FAN_IN=6
    """,
    "Hyperparams.Decay": "NONE=0 INVERSE_T=1 EXPONENTIAL=2",
    "Hyperparams.Activation": """
        LINEAR=0 LOGISTIC=1 TANH=2 RECTIFIED_LINEAR=3 RECTIFIED_LINEAR_SMOOTH=4 SOFTMAX=5
        REPLICATED_SOFTMAX=6 SIN=7 COS=8
    """,
    "Hyperparams.Adapt": "NO_ADAPT=0 ADAGRAD=1",
    "Operation.Optimizer": "GRADIENT_DESCENT=0 LBFGS=3 CD=4 PCD=5",
}


def _add_field(message: Any, number: str, name: str, kind: str, default: str = "") -> None:
    field = message.field.add(name=name, number=int(number))
    field.label = _Field.LABEL_REPEATED if kind.endswith("[]") else _Field.LABEL_OPTIONAL
    kind = kind.removesuffix("[]")
    if kind.islower():
        field.type = getattr(_Field, f"TYPE_{kind.upper()}")
    else:
        full = next(x for x in (*_MESSAGES, *_ENUMS) if x.rpartition(".")[2] == kind)
        field.type = _Field.TYPE_ENUM if full in _ENUMS else _Field.TYPE_MESSAGE
        field.type_name = f".deepnet.{full}"
    if default:
        field.default_value = default


def _build() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="deepnet.proto", package="deepnet")
    made: dict[str, Any] = {}
    for full, fields in _MESSAGES.items():
        outer, _, name = full.rpartition(".")
        made[full] = (made[outer].nested_type if outer else file.message_type).add(name=name)
        for field in fields.split(";")[:-1]:
            _add_field(made[full], *field.split())
    for full, members in _ENUMS.items():
        outer, _, name = full.rpartition(".")
        enum = made[outer].enum_type.add(name=name)
        for member in members.split():
            word, number = member.split("=")
            enum.value.add(name=word, number=int(number))
    return descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())


DESCRIPTOR = _build()


def _message(descriptor: Any) -> Any:
    made = message_factory.GetMessageClass(descriptor)
    made.__module__ = __name__  # for pickle
    for inner in descriptor.nested_types:
        setattr(made, inner.name, _message(inner))
    return made


Model: Any = _message(DESCRIPTOR.message_types_by_name["Model"])
Layer: Any = _message(DESCRIPTOR.message_types_by_name["Layer"])
Edge: Any = _message(DESCRIPTOR.message_types_by_name["Edge"])
Parameter: Any = _message(DESCRIPTOR.message_types_by_name["Parameter"])
Hyperparams: Any = _message(DESCRIPTOR.message_types_by_name["Hyperparams"])
Operation: Any = _message(DESCRIPTOR.message_types_by_name["Operation"])
Metrics: Any = _message(DESCRIPTOR.message_types_by_name["Metrics"])
Dataset: Any = _message(DESCRIPTOR.message_types_by_name["Dataset"])
