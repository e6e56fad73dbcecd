"""The `use_profile` service, which assigns calibration profiles to person ids."""

from __future__ import annotations

from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from gaze_ros.calibration.profile import Profile
from gaze_ros.errors import InputError
from gaze_ros.io.profiles import read_profile
from gaze_ros.nodes.common.person_selection import select_person
from gaze_ros.nodes.common.services import create_command_service
from gaze_ros.srv import UseProfile


def load_optional_profile(name: str) -> Profile | None:
    """Read the profile `name`, or return None if `name` is empty."""
    return read_profile(name) if name else None


class ProfileService:
    """Maps person ids to profiles. There is no face recognition: a new track has no assignment."""

    def __init__(self, node: Node) -> None:
        self._logger = node.get_logger()
        self._model_id = ""
        self._profile_by_id: dict[str, Profile | None] = {}
        self._visible_ids: list[str] = []
        create_command_service(node, UseProfile, "use_profile", self._assign_profile)
        # rclpy runs the newest callback first, so a rejection precedes the change of settings.
        node.add_on_set_parameters_callback(self._validate_parameters)

    def set_model(self, model_id: str, default: Profile | None) -> None:
        """Check `default` and every later profile against `model_id`; empty for no model."""
        self._model_id = ""
        self.clear_assignments()
        if model_id:
            self._validate_profile(default, model_id)
        self._model_id = model_id

    def clear_assignments(self) -> None:
        """Drop every profile that `use_profile` assigned to an id."""
        self._profile_by_id.clear()
        self._visible_ids = []

    def remove_assignment(self, person_id: str) -> None:
        """Drop the profile that `use_profile` assigned to `person_id`, if any."""
        self._profile_by_id.pop(person_id, None)

    def get_profiles(self, visible_ids: list[str], default: Profile | None) -> list[Profile | None]:
        """Return the profile of each of `visible_ids`, or `default` if none is assigned."""
        self._visible_ids = visible_ids
        return [self._profile_by_id.get(person_id, default) for person_id in visible_ids]

    def _validate_profile(self, profile: Profile | None, model_id: str) -> str:
        """Raise if `profile` is for another model than `model_id`; log and return its warning."""
        if profile is None:
            return ""
        profile.validate_model(model_id)
        if warning := profile.get_warning():
            self._logger.warning(warning)
        return warning

    def _validate_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            for parameter in parameters:
                if parameter.name == "profile" and isinstance(parameter.value, str):
                    self._validate_profile(load_optional_profile(parameter.value), self._model_id)
        except (InputError, OSError) as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _assign_profile(self, request: UseProfile.Request) -> str:
        person_id = select_person(request.id, self._visible_ids)
        if "/" in request.name:
            raise InputError(f"name is {request.name!r}; give a saved profile's name, not a path")
        profile = load_optional_profile(request.name)
        warning = self._validate_profile(profile, self._model_id)
        self._profile_by_id[person_id] = profile
        message = f"person {person_id} has " + (f"profile {request.name!r}" if profile else "none")
        return f"{message}; {warning}" if warning else message
