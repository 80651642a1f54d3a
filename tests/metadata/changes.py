"""Schema changes in the manner of everyday sources, written for these tests (model-labelled).

Each is a line of columns. `a>b` is a rename, `a>` a dropped column and `>b` a new one.
"""

import random
from datetime import date, timedelta

import polars as pl

from injectlab.metadata.profiles import ColumnProfile, TableProfile

HEADERS = {
    "abbreviated": "cust_no>customer_number, fname>first_name, lname>last_name, dob>date_of_birth, "
    "addr1>address_line_1, addr2>address_line_2, zip>postal_code, tel>phone, fax>, >email",
    "prefix dropped": "o_orderkey>order_key, o_custkey>customer_key, o_orderstatus>status, "
    "o_totalprice>total_price, o_orderdate>order_date, o_clerk>clerk, o_comment>comment",
    "epidemic report": ">FIPS, >Admin2, Province/State>Province_State, "
    "Country/Region>Country_Region, Last Update>Last_Update, Latitude>Lat, Longitude>Long_, "
    "Confirmed, Deaths, Recovered, >Active, >Combined_Key",
    "flights": "FL_DATE>FlightDate, UNIQUE_CARRIER>OP_UNIQUE_CARRIER, FL_NUM>Flight_Number, "
    "ORIGIN>Origin, DEST>Destination, DEP_DELAY>DepartureDelay, ARR_DELAY>ArrivalDelay, "
    "CANCELLED>IsCancelled, AIR_TIME>, DISTANCE>DistanceMiles, >DistanceGroup",
    "rides": "trip_id>ride_id, starttime>start_time, stoptime>end_time, bikeid>bike_id, "
    "tripduration>duration_sec, from_station_id>start_station_id, to_station_id>end_station_id, "
    "usertype>user_type, gender>, birthyear>member_birth_year",
    "flowers": "Sepal.Length>sepal length (cm), Sepal.Width>sepal width (cm), "
    "Petal.Length>petal length (cm), Petal.Width>petal width (cm), Species>, >target",
    "countries": "country>Country Name, continent, year, lifeExp>life_expectancy, pop>population, "
    "gdpPercap>gdp_per_capita, >iso_alpha, >iso_num",
    "warehouse": "id>product_id, name>product_name, descr>description, "
    "qty_on_hand>quantity_on_hand, "
    "unit_cost>unit_cost_usd, reorder_lvl>reorder_level, created>created_at, modified>updated_at",
    "weather": "station, date>observation_date, tmin>temp_min, tmax>temp_max, prcp>precipitation, "
    "snow>snowfall, wspd>wind_speed, wdir>wind_direction, pres>pressure_hpa, tsun>",
    "opposites": "id, min_price>, start_date>, q1_sales>, note, >max_price, >end_date, >q2_sales",
    "unrelated": "id, name, fax>, city, country, pager>, >loyalty_tier, >signup_channel",
    "german": "KundenNr>kunden_nummer, Straße>strasse, PLZ>postleitzahl, Ort, Umsatz>umsatz_eur",
    "typos": "recieved_date>received_date, adress>address, ammount>amount, >approver",
    "shop": "Order ID>order_number, Lineitem quantity>item_qty, Lineitem price>item_price, "
    "Billing Zip>billing_postcode, Shipping Zip>shipping_postcode, Discount %>discount_pct, "
    "Risk Level>, Tags, >Payment Reference",
    "glued": "stoptime>ended_at, bedcert>Certified Beds, restot>Total Residents, >Rating",
    "payroll": "emp_id>employee_id, dept>department, mgr>manager_id, hire_dt>hired_on, "
    "sal>annual_salary, comm>commission, ssn>, job>job_title, >cost_center",
}


def parse(line):
    """The old names, the new names, and what each old name has become."""
    pairs = [(part.split(">") * 2)[:2] for part in line.split(", ")]
    truth = {old: new for old, new in pairs if old and new}
    return [old for old, _ in pairs if old], [new for _, new in pairs if new], truth


def headers(name, columns, type_="String"):
    return TableProfile(name, tuple(ColumnProfile(column, type_) for column in columns))


def orders(start=0, rows=120):
    """Made-up orders. Another `start` gives other rows of the same kind."""
    pick = random.Random(start)
    cities = ["Oslo", "Lima", "Pune", "Kobe", "Graz", "Cork"]
    return pl.DataFrame(
        {
            "id": n + 1,
            "day": date(2024, 1, 1) + timedelta(n // 50 + n % 9),
            "email": f"{''.join(pick.choices('abcdefgh', k=6))}@example.org",
            "amount": round(pick.uniform(5, 90), 2),
            "status": pick.choice(["open", "paid", "void"]),
            "billed_to": pick.choice(cities),
            "shipped_to": pick.choice(cities),
        }
        for n in range(start, start + rows)
    )


def flagged(review):
    """`{(table, column): [maps_to, change, status]}` for the rows that are not blank."""
    rows = review.changes.filter(pl.col("change").is_not_null() | pl.col("status").is_not_null())
    return {(table, column): rest for table, column, *rest in rows[:, :5].rows()}
