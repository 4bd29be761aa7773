"""Did that recommendation or change cause an improvement?"""
