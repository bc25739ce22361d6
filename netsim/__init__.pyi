"""The public names, for editors and type checkers; `__init__.py` loads them on first use."""

from netsim.api import run as run
from netsim.api import train as train
from netsim.base.errors import InputError as InputError
from netsim.base.errors import PolicyError as PolicyError
from netsim.base.settings import InputFile as InputFile
from netsim.base.settings import Setting as Setting
from netsim.network.access.association import Association as Association
from netsim.network.access.visit import Visit as Visit
from netsim.network.clock import Process as Process
from netsim.network.deployment import Deployment as Deployment
from netsim.network.handles.link import Link as Link
from netsim.network.handles.policy import Model as Model
from netsim.network.handles.policy import Policy as Policy
from netsim.network.handles.policy import Training as Training
from netsim.network.handles.rsu import Rsu as Rsu
from netsim.network.handles.vehicle import Vehicle as Vehicle
from netsim.network.mac.schedulers import Scheduler as Scheduler
from netsim.network.mac.traffic import Packets as Packets
from netsim.network.messages import Measurement as Measurement
from netsim.network.messages import Positions as Positions
from netsim.network.messages import Report as Report
from netsim.policies.aperiodic.agent import AgentPolicy as AgentPolicy
from netsim.policies.tracking import Tracking as Tracking
from netsim.radio.antennas.codebook import Beam as Beam
from netsim.radio.antennas.codebook import Codebook as Codebook
from netsim.radio.antennas.codebook import Pair as Pair
from netsim.radio.channels.base import Channel as Channel
from netsim.radio.channels.base import Propagation as Propagation
from netsim.radio.channels.base import Stretch as Stretch
from netsim.radio.paths import PATH as PATH
from netsim.radio.paths import PathSet as PathSet
from netsim.radio.paths import Sight as Sight
from netsim.scenario.loading import load_scenario as load_scenario
from netsim.scenario.metric import Metric as Metric
from netsim.scenario.metric import Ratio as Ratio
from netsim.scenario.schema import Scenario as Scenario
from netsim.study.results.tables import Results as Results
from netsim.study.results.tables import load_results as load_results
from netsim.world.sites import Site as Site
from netsim.world.sites import World as World

__version__: str
