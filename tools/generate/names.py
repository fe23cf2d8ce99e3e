"""What the packages' generators share: spellings, and the groups of constants."""

from .model import Api, Constant, Function

# These go to unsigned parameters and fields.
FLAG_PREFIXES = "ARENA ARROW CONCATENATE CONVERT COPY DIFF MEMORY OPEN SAVE SHARED TENSOR"


def bare(name: str) -> str:
    return name.removeprefix("TB_")


def pascal_case(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def camel_case(name: str) -> str:
    return name[0] + pascal_case(name)[1:]


def american(name: str) -> str:
    """As Go's and .NET's own libraries spell it."""
    return name.replace("Cancelled", "Canceled")


def is_flag(constant: Constant) -> bool:
    return bare(constant.name).partition("_")[0] in FLAG_PREFIXES.split()


def is_called_for_status(function: Function) -> bool:
    return function.result.name == "TB_Status"


def element_types(api: Api) -> dict[str, int]:
    """By name, in capitals."""
    return {
        bare(constant.name): constant.value
        for enum in api.enums
        for constant in enum.constants
        if enum.header.startswith("dtype") and not constant.name.startswith(("TB_FAM", "TB_SYS"))
    }


def error_codes(api: Api) -> dict[str, int]:
    return {
        each.name.removeprefix("TB_CODE_"): each.value
        for each in api.constants
        if each.name.startswith("TB_CODE_") and each.value != 0
    }


def type_name(name: str) -> str:
    """For languages that write constants in mixed case: Float32, Float8E4M3FN, GgmlQ4_0."""
    first, _, rest = name.partition("_")
    return first.capitalize().replace("Bfloat", "BFloat") + rest
