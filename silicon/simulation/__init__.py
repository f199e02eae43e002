"""Respondents × items × conditions: plan the calls, make those not yet stored, and write the answers."""
