"""A durable, ordered log that agents talk over."""

from trivet.channel.address import Address
from trivet.channel.channel import Channel
from trivet.channel.messages import Acknowledgement, Member, Message, Page, Receipt, Sent, Status

__all__ = ["Acknowledgement", "Address", "Channel", "Member", "Message", "Page", "Receipt", "Sent", "Status"]
