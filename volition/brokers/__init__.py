"""MQTT: percepts in, actions out, the link that carries both, and an embedded broker."""

from volition.brokers.link import MqttLink
from volition.brokers.reader import PerceptReader
from volition.brokers.settings import BrokerSettings

__all__ = ["BrokerSettings", "MqttLink", "PerceptReader"]
