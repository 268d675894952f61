"""The fault campaign: draw a fault, audit it, find the truth by experiment, and compare. See docs/campaign.md."""
